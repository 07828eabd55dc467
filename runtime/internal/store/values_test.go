package store_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

const oddText = "nul \x00 escape \x01\x01\x02 cut \xe2\x82 high \xff \\x00 \\u0000 \"' \ufffd é"

func TestAnyBytesComeBackAsTheyWereStored(t *testing.T) {
	r := open(t)
	e := by(oddText, oddText, oddText, oddText)
	e.Thread, e.AuthorName = oddText, oddText
	r.route(e)
	shows(t, r.admit(e)[0].Duplicate, "true")
	a := r.inbox(1).Waking[0]
	r.begin(r.inbox(1))
	r.step(1, conversation.Step{Entries: []conversation.Entry{said(record.EntryAssistant, "\x00")}, Posts: postTo(oddText, oddText), End: ended})
	reply := got(r.Outbox.Work(ctx, a.ChannelRow)).Reply
	for _, text := range []string{a.MessageID, a.Channel.ID, a.Thread, a.AuthorID, a.AuthorName, a.Content[0].Text, reply.Text} {
		shows(t, text, oddText)
	}
	shows(t, len(got(r.Explain(ctx, oddText))), "1")
	shows(t, got(r.Moves.UndoMessages(ctx, 1, 1, operator)).Tools, "[]")
	r.route(event("\x00\"\\,{}", "wake"))
	shows(t, got(r.Channels.WantOpen(ctx, "chat", []string{"\x00\"\\,{}", "NULL"})), "[\x00\"\\,{}]")
}

func TestPolicySeesTheStartOfAnyLongTextAndItsAttachments(t *testing.T) {
	r := open(t)
	var seen []string
	r.policy.Guest = policy(func(route *wasmabi.Route) wasmabi.Decision {
		seen = append(seen, fmt.Sprintf("%d %v %+v", len(route.Message.Text), route.Message.Truncated, route.Message.Attachments))
		return wasmabi.Decision{}
	})
	long, attached := by("u", "a", "1", strings.Repeat("\x01", 100_000)), by("u", "a", "2", "\x00")
	attached.Content = append(attached.Content, content.Block{Type: content.TypeResource, Name: "a\x00", Text: "é"})
	r.route(long, attached)
	shows(t, seen, "[65536 true [] 1 false [{Type:resource MIMEType: Size:2 Name:a\x00}]]")
}

func TestNamesAreInTheOrderOfTheirBytes(t *testing.T) {
	r := open(t)
	names := []string{"\x00", "\x01", "\x02", "B", "_", "a", "z", "é"}
	for _, name := range names {
		must(t, r.Turns.Aside(ctx, name, &conversation.Spent{Agent: name}, nil))
	}
	for i, usage := range got(r.Usage(ctx, time.Time{})) {
		shows(t, usage.Agent, names[i])
	}
}

func TestModulesQuotaCountsWhatItHoldsNow(t *testing.T) {
	r := open(t)
	commit := func(change modules.Change) bool {
		change.Quota = 100
		err := r.Modules.Commit(ctx, "memo", change)
		if !errors.Is(err, modules.ErrQuota) {
			must(t, err)
		}
		return err == nil
	}
	write := func(key string, size int) bool {
		return commit(modules.Change{Writes: []modules.Write{{Key: key, Value: make([]byte, size)}}})
	}
	shows(t, []bool{write("a", 67), write("a", 68), write("a", 1), write("b", 33), write("b", 34)}, "[true false true true false]")
	timer := modules.Change{Timers: []modules.Timer{{Name: "t", At: time.Now(), Data: make([]byte, 33)}}}
	shows(t, []bool{commit(timer), commit(modules.Change{Writes: []modules.Write{{Key: "b", Delete: true}}}), commit(timer)}, "[false true true]")
	shows(t, write("b", 0), "false")
	must(t, r.Modules.DropTimers(ctx, "memo"))
	shows(t, write("b", 33), "true")
}

func TestAbandonedStoreTakesNoWrite(t *testing.T) {
	r := open(t)
	must(t, r.Err())
	why := errors.New("the lease has ended")
	r.Abandon(why)
	<-r.Lost()
	err := r.Modules.Commit(ctx, "memo", modules.Change{})
	shows(t, []bool{errors.Is(err, store.ErrLost), errors.Is(err, why), errors.Is(r.Err(), why)}, "[true true true]")
	must(t, r.restart().Err())
}

func TestLongTextIsShownPastItsNUL(t *testing.T) {
	r := open(t)
	long := "before \x00 after " + strings.Repeat("é", 200_000)
	start := func(characters int) string { return string([]rune(long)[:characters]) }
	admitted := r.route(by("u", "a", "1", long))
	shows(t, got(r.Story(ctx, admitted[0].Event)).Text == start(65_536), "true")
	shows(t, got(r.Transcript(ctx, 1, record.Page{})).Unread[0].Text == start(65_536), "true")
	shows(t, len(got(r.Messages(ctx, record.MessageFilter{Text: "after"})).Messages), "1")
	must(t, r.Turns.ParkWakes(ctx, r.inbox(1), cause.Stated.With("no")))
	shows(t, got(r.Parked(ctx, record.Page{}))[0].Text == start(1000), "true")
}
