package store_test

import (
	"errors"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

func TestChannelIsFoundByItsRawIDUntilItIsForgotten(t *testing.T) {
	r := open(t)
	e := event("dm:9", "hello")
	e.Channel.RawID, e.Channel.Kind = "9", mcpl.KindDM
	r.route(e)
	r.route(event("dm:9", "this one does not say"))
	shows(t, got(r.Channels.Find(ctx, "chat", []string{"9", "8"}))["9"] == e.Channel, "true")
	shows(t, len(got(r.Channels.Find(ctx, "mail", []string{"9", "dm:9"}))), "0")
	got(r.Eraser.Forget(ctx, store.Target{Channel: chat("dm:9")}))
	shows(t, len(got(r.Channels.Find(ctx, "chat", []string{"9", "dm:9"}))), "0")
}

func TestReplyThatIsForgottenBetweenItsPartsGoesNoFurther(t *testing.T) {
	r := open(t)
	r.route(event("a", "wake"))
	reply := got(r.Outbox.Work(ctx, r.answerAloud(1, "a", "one two"))).Reply
	must(t, r.Outbox.Sending(ctx, reply, 4))
	got(r.Eraser.Forget(ctx, store.Target{Channel: chat("a")}))
	must(t, r.Outbox.PartDelivered(ctx, reply, 4))
	shows(t, errors.Is(r.Outbox.Sending(ctx, reply, 7), store.ErrGone), "true")
}
