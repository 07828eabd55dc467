package turn

import (
	"context"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
)

// readSteers finds what the turn's author has written meanwhile. It spares the read if there can be nothing.
func (t *run) readSteers(ctx context.Context) (err error) {
	if t.steers = nil; t.worker != nil && t.state.Steerable() && !t.worker.caughtUp.Swap(true) {
		if t.steers, err = t.turns.Steers(ctx, &t.state.Turn); len(t.steers) > 0 || err != nil {
			t.worker.caughtUp.Store(false)
		}
	}
	t.state.Steered = len(t.steers) > 0
	return err
}

// steer frames those messages as ones that the turn answers.
func (t *run) steer(ctx context.Context) (conversation.Result, error) {
	for i := range t.steers {
		t.steers[i].Waking = true
	}
	opening, err := prompt.Open(conversation.Inbox{Waking: t.steers}, t.state.JoinRoom(), time.Now().In(t.setup.Load().Zone),
		func(a *conversation.Arrival, text string) (int64, error) {
			return t.turns.KeepText(ctx, t.state.Turn.Conversation.ID, a, text)
		})
	return conversation.Joined{Sealed: opening.Sealed}, err
}

// awaitCall returns the next report's result. It looks for the author's messages at the last moment before a call leaves,
// or is put to a person, and then keeps it back.
func (t *run) awaitCall(ctx context.Context) (conversation.Result, error) {
	result, err := t.calls.await()
	var call int
	switch r := result.(type) {
	case conversation.Starting:
		call = r.Call
	case conversation.Awaiting:
		call = r.Request.Call
	default:
		return result, err
	}
	if err = t.readSteers(ctx); err != nil || !t.state.Steered {
		return result, err
	}
	if _, starts := result.(conversation.Starting); starts {
		t.calls.acknowledge(conversation.ErrSteered)
		return nil, nil
	}
	return conversation.Called{Call: call, Outcome: conversation.CallCancelled, Result: content.ErrorResult(conversation.ErrSteered.Error())}, nil
}
