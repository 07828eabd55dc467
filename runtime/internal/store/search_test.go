package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// find takes a search to its end, and returns the ids that it found.
func (r *rig) find(f record.MessageFilter) string {
	var ids []string
	for {
		found := got(r.Messages(ctx, f))
		for _, m := range found.Messages {
			ids = append(ids, m.MessageID)
		}
		if f.Page.Before = found.Next; found.Next == 0 {
			return strings.Join(ids, ", ")
		}
	}
}

func written(id, channel, label, author, name, text string) mcpl.Event {
	return mcpl.Event{
		ID: id, Channel: mcpl.Channel{ID: channel, Label: label}, AuthorID: author, AuthorName: name, Content: []content.Block{content.Text(text)},
	}
}

func TestSearchTakesWhatIsTypedAsTextInAnyCaseAndSpacing(t *testing.T) {
	r := open(t)
	r.admit(written("a", "C1", "#ops", "u1", "Ann Lee", "The disk is 100% full"), written("b", "C10", "devops", "u10", "Joanna", "Große  STRASSE\nin İzmir"),
		written("c", "C1", "#ops", "u2", "Bo", `it’s a_b OR "cafe`+"\u0301"+`" .* [x]`), written("d", "D1", "", "u1", "Ann Lee", "ΟΔΌΣ привет axb"))
	type filter = record.MessageFilter
	for _, c := range []struct {
		filter filter
		want   string
	}{
		{filter{}, "d, c, b, a"},
		{filter{Page: record.Page{Limit: 1}}, "d, c, b, a"},
		{filter{Text: " DISK is "}, "a"},
		{filter{Text: "%"}, "a"},
		{filter{Text: "ＤＩＳＫ"}, "a"},
		{filter{Text: "a_b"}, "c"},
		{filter{Text: ".*"}, "c"},
		{filter{Text: "disk OR axb"}, ""},
		{filter{Text: `it's a_b or "CAFÉ"`}, "c"},
		{filter{Text: "grosse straße in izmir"}, "b"},
		{filter{Text: "οδός ПРИВЕТ"}, "d"},
		{filter{Text: "\x00'\xff"}, ""},
		{filter{Channel: "chat"}, "d, c, b, a"},
		{filter{Channel: "chat/C1"}, "c, a"},
		{filter{Channel: "chat/#ops"}, "c, a"},
		{filter{Channel: "Ops"}, "c, a"},
		{filter{Channel: "#ops", Partial: true}, "c, b, a"},
		{filter{Channel: "other/C1"}, ""},
		{filter{Author: "u1"}, "d, a"},
		{filter{Author: "chat/u10"}, "b"},
		{filter{Author: "@ann"}, "d, a"},
		{filter{Author: "ann", Partial: true}, "d, b, a"},
		{filter{Author: "ann", Channel: "ops", Text: "disk"}, "a"},
		{filter{Since: time.Now().Add(-time.Hour)}, "d, c, b, a"},
		{filter{Since: time.Now().Add(time.Hour)}, ""},
	} {
		if ids := r.find(c.filter); ids != c.want {
			t.Errorf("%+v found %q, and not %q", c.filter, ids, c.want)
		}
	}
	if _, err := r.Messages(ctx, filter{Outcome: "lost"}); err == nil {
		t.Error("an outcome that there is not was taken")
	}
}

func TestSearchGoesOnAcrossBatchesAndMissesNothing(t *testing.T) {
	r := open(t)
	var events []mcpl.Event
	for i := range 2500 {
		events = append(events, event("a", fmt.Sprint("n", i, ".")))
	}
	r.admit(events...)
	shows(t, r.find(record.MessageFilter{Text: "99."})[:14], "n2499., n2399.")
	shows(t, r.find(record.MessageFilter{Text: "n0."}), "n0.")
	shows(t, strings.Count(r.find(record.MessageFilter{Page: record.Page{Limit: 250}}), "n"), "2500")
	shows(t, strings.Count(r.find(record.MessageFilter{Text: "n", Page: record.Page{Limit: 1000}}), "n"), "2500")
}

func TestSearchShowsTheMatchInALongTextAndCannotSpellOutASecret(t *testing.T) {
	r := open(t)
	r.admit(written("long", "a", "", "u1", "", strings.Repeat("é ", 5000)+"the Needle sk-secret "+strings.Repeat("x", 5000)))
	f := record.MessageFilter{Text: "the needle", Redact: strings.NewReplacer("sk-secret", "[redacted]").Replace}
	if text := got(r.Messages(ctx, f)).Messages[0].Text; !strings.Contains(text[:100], "the Needle [redacted]") || len(text) > 1010 {
		t.Errorf("the excerpt is %q", text)
	}
	f.Text = "sk-s"
	shows(t, r.find(f), "")
}

func TestSearchByOutcomeAgreesWithEachStory(t *testing.T) {
	r := open(t)
	r.route(event("a", "answered"), event("b", "refused"), event("c", "silent"), event("d", "running"), event("e", "unsent"),
		event("f", "unread"), event("a", "chatter"), event("g", "ignore"), event("h", "fault"))
	reply := func(channel string) (row int64) {
		id := got(r.Conversations(ctx, record.ConversationFilter{Channel: channel}))[0].ID
		turn := r.begin(r.inbox(id))
		switch channel {
		case "c":
			must(t, r.Turns.Commit(ctx, turn, &conversation.Step{End: ended}))
		case "a", "b", "e":
			must(t, r.Turns.Commit(ctx, turn, &conversation.Step{Posts: postTo(channel, "reply"), End: ended}))
		}
		return turn.Wake.ChannelRow
	}
	must(t, r.Outbox.Delivered(ctx, got(r.Outbox.Work(ctx, reply("a"))).Reply))
	must(t, r.Outbox.Park(ctx, got(r.Outbox.Work(ctx, reply("b"))).Reply, cause.Cause{Code: cause.NoServer}))
	reply("c")
	reply("d")
	reply("e")
	r.admit(event("a", "queued"))
	for outcome, want := range map[record.Outcome]string{
		"replied": "answered", "parked": "fault, refused", "skipped": "chatter, silent", "unrouted": "ignore",
		"pending": "queued, unread, unsent, running", "awaiting": "",
	} {
		shows(t, r.find(record.MessageFilter{Outcome: outcome}), want)
	}
	turns := got(r.OpenTurns(ctx))
	shows(t, fmt.Sprint(len(turns), " ", turns[0].Channel.ID, " ", turns[0].Agent), "1 d helper")
}

func TestSearchFindsConversationsByLabelWithTheLatestMessageFirst(t *testing.T) {
	r := open(t)
	for _, e := range []mcpl.Event{
		written("1", "C1", "#Ops", "u1", "", "hi"), written("2", "C2", "sales", "u1", "", "hi"),
		written("3", "C3", "devops", "u1", "", "hi"), written("4", "C1", "#Ops", "u1", "", "hi"),
	} {
		r.route(e)
		for start := time.Now().UnixMilli(); time.Now().UnixMilli() == start; { // so that the times differ
		}
	}
	for text, want := range map[string]string{"": "[C1 C3 C2]", "#OPS": "[C1 C3]", "chat/c2": "[C2]", "%": "[]"} {
		var ids []string
		for _, c := range got(r.SearchConversations(ctx, record.ConversationSearch{Text: text})) {
			for _, channel := range c.Channels {
				ids = append(ids, channel.ID)
			}
		}
		shows(t, ids, want)
	}
}

func TestTranscriptShowsAMessageWithTheTimeThatItCameBeforeAndAfterItIsRead(t *testing.T) {
	r := open(t)
	r.route(event("a", "chatter first"), event("a", "wake"))
	id := got(r.Conversations(ctx, record.ConversationFilter{Channel: "a"}))[0].ID
	describe := func(entries []record.Entry) (s string) {
		for _, e := range entries {
			s += fmt.Sprintln(e.Seq, e.Text, e.Time.Equal(got(r.Story(ctx, e.Seq)).Admitted))
		}
		return s
	}
	const want = "1 chatter first true\n2 wake true\n"
	before := got(r.Transcript(ctx, id, record.Page{}))
	shows(t, describe(before.Entries)+"|"+describe(before.Unread), "|"+want)
	r.answer(id)
	after := got(r.Transcript(ctx, id, record.Page{}))
	shows(t, describe(after.Entries)+"|"+describe(after.Unread), want+"|")
}
