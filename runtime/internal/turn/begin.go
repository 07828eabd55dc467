package turn

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// maxRenderRounds bounds how often a server that keeps sending deferred notices can put a turn off.
const maxRenderRounds = 3

// An opener finds a conversation's turn, or begins one.
type opener struct {
	*parts
	renders singleflight.Group // the conversations that share a deferred batch share its one render
}

// A claim is a turn that a worker has taken on.
type claim struct {
	turn *conversation.Turn
	// The turn's history is the one that had the mark before, and then the entries with which it has just begun.
	before  conversation.Mark
	entries []conversation.Entry
	waking  []conversation.Arrival // those that it has just sealed, and perhaps more
}

// claim returns the turn that a conversation has begun, or else begins one. It returns nil when there is none to take.
func (o *opener) claim(ctx context.Context, id int64, mayBegin bool) (*claim, error) {
	setup := o.setup.Load()
	maxUnread := func(agent string) int {
		if a := setup.Agents[agent]; a != nil {
			return a.MaxUnread
		}
		return 0
	}
	for round := 0; ; round++ {
		in, err := o.turns.Inbox(ctx, id, maxUnread)
		agent, now := setup.Agents[in.Conversation.Agent], time.Now()
		switch {
		case err != nil:
			return nil, err
		case len(in.Behind) > 0 && agent != nil:
			return nil, o.turns.TellBehind(ctx, in, agent.TroubleNotice)
		case in.Turn != nil && (agent == nil || !in.Turn.Wait.Until.After(now)):
			return &claim{turn: in.Turn, before: in.Conversation.Mark}, nil
		case len(in.Waking) == 0 || !mayBegin:
			return nil, o.turns.Reschedule(ctx, id)
		case agent == nil:
			return nil, o.turns.ParkWakes(ctx, in, cause.NoAgent.With(in.Conversation.Agent))
		}

		gear := o.equip(setup, agent, &conversation.Turn{Conversation: in.Conversation, Wake: in.Waking[0]})
		unrendered := slices.DeleteFunc(slices.Concat(in.Waking, in.Chatter), func(a conversation.Arrival) bool { return !a.Unrendered })
		if len(unrendered) == 0 || round == maxRenderRounds {
			return o.begin(ctx, agent, in, gear.room, now.In(setup.Zone))
		}
		if wait := o.tools.Launching(gear.box, unrendered[0].Channel.Server, now); !wait.For.IsZero() {
			return nil, o.deferFor(ctx, in, wait, func() bool {
				box := o.equip(setup, agent, &conversation.Turn{}).box
				return o.tools.Launching(box, wait.For.Detail, now).For.IsZero()
			})
		}
		o.render(ctx, unrendered)
	}
}

// deferFor puts off an inbox's wakes, and takes that back if the wait turns out to have ended meanwhile.
func (o *opener) deferFor(ctx context.Context, in conversation.Inbox, wait conversation.Wait, over func() bool) error {
	if err := o.turns.Defer(ctx, in, wait); err != nil || !over() {
		return err
	}
	return o.turns.Hurry(ctx, store.Waiters{For: wait.For}, 0)
}

func (o *opener) begin(ctx context.Context, agent *Agent, in conversation.Inbox, room int, now time.Time) (*claim, error) {
	opening, err := prompt.Open(in, room, now, func(a *conversation.Arrival, text string) (int64, error) {
		return o.turns.KeepText(ctx, in.Conversation.ID, a, text)
	})
	if err != nil {
		return nil, err
	}
	opening.TroubleNotice = agent.TroubleNotice
	turn, entries, err := o.turns.Begin(ctx, in.Conversation, opening)
	if turn == nil || err != nil {
		return nil, err
	}
	before := conversation.Mark{Head: in.Conversation.Mark.Head, Revision: turn.Conversation.Mark.Revision} // it may be newer
	return &claim{turn: turn, before: before, entries: entries, waking: in.Waking}, nil
}
