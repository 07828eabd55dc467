package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func explainCommand(pr *printer, cfg *configFile) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:   "explain MESSAGE-ID",
		Short: "Tell what became of a message, and why",
		Long: `Tell a message's whole story: its admission, the policy's decision and reason, the conversation, the gate, the
turn and the reply. It takes a server's messageId or eventId, and shows every match. "ganglion messages" finds the id.`,
		Example: `  ganglion explain 1712345678.000200
  ganglion explain --json m-42 | jq '.[].why'`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: onRecords(cfg, func(ctx context.Context, r records, args []string) error {
			stories, err := r.Explain(ctx, args[0])
			if err != nil {
				return err
			}
			if len(stories) == 0 {
				return fmt.Errorf(`no message has the id %q: its server never sent it, or it has been erased
"ganglion servers" shows whether the server is connected and what it may send, and "ganglion tail" what arrives`, args[0])
			}
			return pr.report(stories, func() {
				for i, story := range stories {
					if i > 0 {
						pr.out.Printf("\n")
					}
					showStory(pr.out, story)
				}
			})
		}),
	})
}

// A timeline is the rows of a story: when, which step, and what happened there.
type timeline [][]any

func (t *timeline) add(at time.Time, step string, what any) {
	var clock string
	if !at.IsZero() {
		clock = timestamp(at)
	}
	*t = append(*t, []any{screen.Dim.Text("  " + clock), screen.Cyan.Text(step), what})
}

// note adds a row with no time of its own, if there is something to say.
func (t *timeline) note(step string, style screen.Style, what string) {
	if what != "" {
		t.add(time.Time{}, step, style.Text(what))
	}
}

func showStory(out *screen.Screen, s record.Story) {
	out.Printf("%s %s: %s\n\n", screen.Bold.Text(cmp.Or(s.MessageID, s.EventID)), screen.State(s.Outcome), s.Why)
	admitted := "on " + channelName(s.Channel) + " (" + string(s.Channel.Kind) + ")"
	if s.Channel.ID == "" {
		admitted = "by " + s.Channel.Server + ", on no channel"
	}
	if s.Thread != "" {
		admitted += " in thread " + s.Thread
	}
	if author := cmp.Or(s.AuthorName, s.AuthorID); author != "" {
		admitted += ", from " + author
	}
	var t timeline
	t.add(s.Admitted, "admitted", admitted)
	if s.Erased {
		t.note("text", screen.Dim, "erased")
	} else {
		t.add(time.Time{}, "text", screen.Clip(s.Text, 200))
	}
	t.note("tags", screen.Plain, strings.Join(s.Tags, ", "))
	t.note("coalesced", screen.Plain, s.Coalesced)
	t.addDecisions(s.Decisions)
	calls := s.Approvals
	for i, d := range s.Deliveries {
		if i > 0 && d.Turn != nil {
			calls = t.addDecided(calls, d.Turn.Started)
		}
		t.addDelivery(d)
		if h := d.Handover; h != nil {
			calls = t.addDecided(calls, h.Time)
			t.add(h.Time, "handover", fmt.Sprintf("from %s to %s: %s", h.From, h.To, cmp.Or(h.Outcome, "not yet decided")))
			t.add(time.Time{}, "note", screen.Clip(h.Note, 200))
			t.addDecisions(h.Decisions)
		}
	}
	for _, call := range calls {
		t.addApproval(call)
	}
	for _, r := range s.Replies {
		reply := string(r.State) + " on " + channelName(r.Channel)
		if r.Thread != "" {
			reply += " in thread " + r.Thread
		}
		if r.Resent {
			reply += "; sent again, since the first was never confirmed"
		}
		t.add(r.Delivered, "reply", reply)
		t.add(time.Time{}, "text", screen.Clip(r.Text, 200))
		t.note("error", screen.Red, r.Error)
	}
	for _, m := range s.Moves {
		t.addMove(m)
	}
	out.Table(nil, t)
}

func (t *timeline) addDecisions(decisions []record.Decision) {
	for _, d := range decisions {
		t.add(d.Time, "policy", policyName(d.Policy))
		if d.Fault == "" {
			t.note("decision", screen.Plain, cmp.Or(strings.Join(d.Actions, "; "), "no action"))
		}
		t.note("reason", screen.Bold, d.Reason)
		t.note("fault", screen.Red, d.Fault)
	}
}

func (t *timeline) addDelivery(d record.Delivery) {
	t.note("conversation", screen.Plain, fmt.Sprintf("%d, of %s: %s", d.Conversation, d.Agent, strings.ReplaceAll(string(d.State), "_", " ")))
	gate := "let the wake through"
	switch {
	case !d.Asked:
		gate = "the policy asked for no turn"
	case !d.Woke:
		gate = "refused the wake"
	case d.Turn == nil && d.Due.After(time.Now()):
		gate = "holds the wake until " + timestamp(d.Due)
	}
	if d.Gate != "" {
		gate += ": " + d.Gate
	}
	if d.Steered {
		t.note("steering", screen.Plain, "it joined its author's running turn")
	} else {
		t.note("gate", screen.Plain, gate)
	}
	turn := d.Turn
	if turn == nil {
		return
	}
	what := fmt.Sprintf("%d: %s", turn.ID, turn.Outcome)
	if !turn.Ended.IsZero() {
		what += fmt.Sprintf(" after %s, with %d tokens", turn.Ended.Sub(turn.Started).Round(time.Millisecond), turn.Usage.Total())
	} else if !turn.Retry.IsZero() {
		what += "; its next try is at " + timestamp(turn.Retry)
	}
	t.add(turn.Started, "turn", what)
	t.note("detail", screen.Plain, turn.Detail)
}

func (t *timeline) addMove(m record.Moved) {
	what, by := "took it out of", m.By
	if m.Returned {
		what = "brought it back into"
	}
	if m.ByName != "" {
		by += " (" + m.ByName + ")"
	}
	t.add(m.Time, string(m.Kind), fmt.Sprintf("%s %s the context of conversation %d", by, what, m.Conversation))
}
