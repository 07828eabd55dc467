package mcpl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/internal/backoff"
)

// flood sends more notifications than an inbox holds, and returns their texts.
func (f *fake) flood() (texts []string) {
	for i := range 8 {
		texts = append(texts, fmt.Sprint(i))
		f.notify("push/event", push(texts[i], `"padding":"`+strings.Repeat("x", inboxRoom/4)+`"`))
	}
	return texts
}

// fail makes the host's writes fail until the returned function is called.
func (h *host) fail() (mend func()) {
	var mended atomic.Bool
	h.admit = func(context.Context, string, []Event) ([]Receipt, error) {
		if mended.Load() {
			return nil, nil
		}
		return nil, errors.New("disk full")
	}
	return func() { mended.Store(true); pass(longestWritePause) }
}

func TestNotificationPassesAFullBacklogInOrder(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.host.full = true
		f := r.fake("chat").connect()
		first := f.ask("push/event", push("request"))
		pass(time.Minute)
		list(t, r.host.texts())
		f.notify("push/event", push("notification"))
		accepted(t, f.answer(first))
		f.ask("push/event", push("waits again"))
		list(t, r.host.texts(), "request", "notification")
	})
}

func TestNotificationsOutwaitAStoreThatStands(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		release := r.host.stall("chat")
		f := r.fake("chat").connect()
		sent := f.flood()
		_, err := r.CallTool(r.ctx, "chat", ToolCall{Name: "look"}) // its answer waits behind the flood
		is(t, err, context.DeadlineExceeded)
		pass(time.Hour)
		release()
		list(t, r.host.texts(), sent...)
		same(t, f.starts(), 1)
	})
}

func TestNotificationsWriteIsTriedAgainWhileRequestsAreRefused(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		mend := r.host.fail()
		f := r.fake("chat").connect()
		f.notify("push/event", push("first"))
		id := f.ask("push/event", push("request"))
		f.notify("push/event", push("second"))
		pass(time.Minute)
		retryable(t, f.answer(id))
		f.hangUp()
		pass(time.Hour)
		mend()
		list(t, r.host.texts(), "first", "second")
	})
}

func TestStopStoresTheNotificationsThatWait(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.host.admit = func(ctx context.Context, _ string, _ []Event) ([]Receipt, error) {
			_ = backoff.Sleep(ctx, time.Second)
			return nil, ctx.Err()
		}
		sent := r.fake("chat").connect().flood()[:6] // the rest were never read
		must(t, r.Close(r.ctx))
		list(t, r.host.texts()[:6], sent...)
	})
}

func TestStopIsNotHeldUpByAStoreThatFails(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.host.fail()
		r.fake("chat").connect().flood()
		ctx, cancel := context.WithTimeout(r.ctx, 5*time.Second)
		defer cancel()
		must(t, r.Close(ctx))
		same(t, r.logs.FilterMessage("server misbehaves").Len() > 0, true)
	})
}

func TestNotificationsOfAnUnfinishedPolicyExchangeAreKept(t *testing.T) {
	for name, end := range map[string]func(*rig, *fake){
		"silence": func(*rig, *fake) { pass(longestPolicyWait) },
		"drop":    func(_ *rig, f *fake) { f.hangUp() },
		"stop":    func(r *rig, _ *fake) { must(r.t, r.Close(r.ctx)) },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				f := r.holding("chat")
				f.notify("channels/register", channelList("general"))
				f.notify("channels/incoming", incoming(message("general", "early")))
				list(t, r.host.texts())
				end(r, f)
				list(t, r.host.texts(), "early")
			})
		})
	}
}

func TestFloodDuringThePolicyExchangeIsKeptUnlessItIsDenied(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		denied := r.fake("denied")
		denied.Deny = []string{"pushEvents"}
		denied.ignore("featureSets/update")
		denied.launch().notify("push/event", push("denied"))
		f := r.holding("chat")
		sent := f.flood()
		f.accept()
		pass(longestPolicyWait)
		list(t, r.host.texts(), sent...)
		same(t, f.status().Receipt, "accepted")
	})
}

func TestLateAnswerToThePolicyExchangeCounts(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.holding("chat")
		pass(time.Hour)
		is(t, r.post("chat", Post{Channel: "general"}), ErrDown)
		same(t, len(f.got("notifications/cancelled")), 0)
		f.accept()
		accepted(t, f.call("push/event", push("hello")))
		must(t, r.post("chat", Post{Channel: "general"}))
		same(t, f.starts(), 1)
	})
}

func TestNotificationOnAKnownChannelNeedNotWaitForItsRegistration(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("dm")
		f.notify("channels/incoming", incoming(message("dm", "before")))
		must(t, r.Reconnect(r.ctx, "chat"))
		pass(time.Second)
		f.notify("channels/incoming", incoming(message("dm", "after")))
		list(t, r.host.texts(), "before", "after")
		same(t, r.host.lastEvent(t).Channel.Label, "#dm")
		has(t, f.call("channels/incoming", incoming(message("dm", "request"))), "result.results.0.reason", `"unknown_channel"`)
	})
}
