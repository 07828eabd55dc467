package router

import (
	"slices"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// minRearmMS is the soonest that a timer fires when a timer set it, so that a policy cannot spin the host.
const minRearmMS = 1000

// An applier writes a batch's decisions.
type applier struct {
	tx       routestore.Tx
	bindings []routestore.Binding
	stopped  []routestore.Binding
	outdated []int64 // conversations that another channel has delivered to since the policy looked
}

// apply writes steps that were decided on the bindings in seen, if those still stand.
func apply(tx routestore.Tx, seen []routestore.Binding, steps []step) error {
	a := applier{tx: tx, bindings: tx.Bindings()}
	if len(a.bindings) != len(seen) {
		return routestore.ErrConflict
	}
	for i, now := range a.bindings {
		if now.Key != seen[i].Key || now.Conversation.ID != seen[i].Conversation.ID {
			return routestore.ErrConflict
		}
		if now.Deliveries != seen[i].Deliveries {
			a.outdated = append(a.outdated, now.Conversation.ID)
		}
	}
	for i := range steps {
		s := &steps[i]
		if s.decision != nil && s.fault == nil {
			if err := a.decision(s); err != nil {
				return err
			}
		}
		tx.Finish(s.event, s.decision, s.fault)
	}
	return nil
}

func (a *applier) decision(s *step) error {
	if s.event.Timer != nil {
		a.tx.SetTimer(s.event.Timer.Name, 0, 0)
	}
	for i := range s.decision.Actions {
		if err := a.action(s, i); err != nil {
			return err
		}
	}
	if s.decision.SetState {
		a.tx.SetState(s.decision.State)
	}
	return nil
}

func (a *applier) action(s *step, index int) error {
	action := &s.decision.Actions[index]
	at, bound := findBinding(a.bindings, action.Key)
	switch action.Kind {
	case wasmabi.ActionSpawn:
		if !bound {
			return a.spawn(s, index, at)
		}
	case wasmabi.ActionDeliver:
		a.tx.Deliver(s.event, a.bindings[at].Conversation, action)
	case wasmabi.ActionStop:
		if !bound {
			return nil
		}
		c := a.bindings[at].Conversation
		if slices.Contains(a.outdated, c.ID) {
			return routestore.ErrConflict
		}
		a.tx.Stop(s.event, c, action.Text)
		a.stopped = append(a.stopped, a.bindings[at])
		a.bindings = slices.Delete(a.bindings, at, at+1)
	case wasmabi.ActionSetTimer:
		dueMS := action.AtMS
		if s.event.Timer != nil {
			dueMS = max(dueMS, s.event.NowMS+minRearmMS)
		}
		a.tx.SetTimer(action.Name, action.AtMS, dueMS)
	case wasmabi.ActionReply:
		a.tx.Reply(s.event, action.Text)
	case wasmabi.ActionAbort, wasmabi.ActionUndo:
		var c routestore.Conversation
		if bound {
			c = a.bindings[at].Conversation
		}
		a.tx.Control(s.event, c, action)
	}
	return nil
}

// spawn binds an action's key, which belongs at position at, and creates the conversation unless it is live.
func (a *applier) spawn(s *step, index, at int) error {
	action := &s.decision.Actions[index]
	id := identity(action)
	c, live := a.tx.Latest(id)
	if !live {
		seed, ready := s.seeds[index]
		if !ready { // the conversation that it meant to join has just been stopped
			return routestore.ErrConflict
		}
		start := a.start(action, seed)
		c = routestore.Conversation{Identity: id, Generation: c.Generation + 1}
		c.HandedOver = s.event.Handover != nil || start.From.HandedOver && start.From.Agent == id.Agent
		c.ID = a.tx.Create(s.event, c, start)
	}
	a.tx.Bind(action.Key, c)
	a.bindings = slices.Insert(a.bindings, at, routestore.Binding{Key: action.Key, Conversation: c})
	return nil
}

func (a *applier) start(spawn *wasmabi.Action, seed []byte) routestore.Start {
	start := routestore.Start{Blank: spawn.Blank, Seed: seed}
	if spawn.HasFrom {
		start.From, _ = source(a.bindings, a.stopped, spawn.From)
	}
	if spawn.HasNoteFrom {
		// The scope is the spawn's own, so a channel's note cannot reach a conversation that others share.
		if c, live := a.tx.Latest(routestore.Identity{Scope: spawn.Scope, Agent: spawn.Agent, Key: spawn.NoteFrom}); !live {
			start.NoteFrom = c
		}
	}
	return start
}
