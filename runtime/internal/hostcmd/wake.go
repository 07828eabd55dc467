package hostcmd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const (
	usualRewinds = 3
	maxRewinds   = 10
	// rerunWait bounds how long an unstick waits for one turn.
	rerunWait = 10 * time.Minute

	nudgeNotice  = "There is no new message. You are asked to look over the conversation, and to go on with whatever is still open."
	rewindNotice = "Exchanges taken out of this conversation, since they led to refusals: %d. Go on from what is left."
)

func (d *Desk) nudge(ctx context.Context, r *request) (result, error) {
	seat, err := d.seat(ctx, r)
	if err != nil {
		return nil, err
	}
	host, err := d.Status(ctx)
	if err != nil {
		return nil, err
	}
	busy, err := d.Store.Moves.Nudge(ctx, seat, nudgeNotice)
	status := "idle"
	if busy {
		status = "busy"
	} else if host.Quiesced {
		status = "quiesced"
	}
	return struct {
		success
		AgentStatus string `json:"agentStatus"`
	}{ok, status}, err
}

// An unsticking is one unstick at work. Each rewind takes back the turn of the one before it, so one notice is left.
type unsticking struct {
	*Desk
	seat          store.Seat
	order         store.Order
	rewinds, most int
	wake          int64
}

// unstick makes the first rewind itself, so that a refusal of that is its result.
func (d *Desk) unstick(ctx context.Context, r *request) (result, error) {
	u := &unsticking{Desk: d, order: r.order(), most: r.count("maxRewinds", usualRewinds, maxRewinds)}
	u.order.Marks = record.MarkNone
	var err error
	if u.seat, err = d.seat(ctx, r); err != nil {
		return nil, err
	}
	if _, begun := d.unsticking.LoadOrStore(u.seat.Conversation, true); begun {
		return nil, fmt.Errorf("an unstick of conversation %d has begun already: %w", u.seat.Conversation, record.ErrBusy)
	}
	if err := u.rewind(ctx); err != nil {
		d.unsticking.Delete(u.seat.Conversation)
		return nil, err
	}
	channel := cmp.Or(r.text("channelId"), u.seat.Channel)
	d.unsticks.Go(func() {
		report := u.finish()
		d.unsticking.Delete(u.seat.Conversation)
		u.tell(channel, report)
	})
	return struct {
		success
		Started bool `json:"started"`
		Cap     int  `json:"cap"`
	}{ok, true, u.most}, nil
}

func (u *unsticking) rewind(ctx context.Context) (err error) {
	if u.wake, err = u.Store.Moves.Rewind(ctx, u.seat, u.order, fmt.Sprintf(rewindNotice, u.rewinds+1), u.rewinds > 0); err == nil {
		u.rewinds++
	}
	return err
}

// finish rewinds until a turn is not refused, and returns the report.
func (u *unsticking) finish() string {
	for {
		outcome, err := u.awaitTurn()
		dropped := fmt.Sprintf("Exchanges dropped: %d.", u.rewinds)
		switch {
		case err != nil:
			return "Unstick has stopped waiting for the model's answer. " + dropped
		case outcome == record.TurnAborted:
			return "Unstick has stopped, since its turn was aborted. " + dropped
		case outcome != record.TurnParked:
			return "Unstuck: the model answers again. " + dropped
		case u.rewinds == u.most:
			return "The model still refuses. " + dropped
		}
		if err := u.rewind(u.life); err != nil {
			return fmt.Sprintf("The model still refuses, and no more can be dropped: %v. %s", err, dropped)
		}
	}
}

func (u *unsticking) awaitTurn() (record.TurnOutcome, error) {
	ctx, cancel := context.WithTimeout(u.life, rerunWait)
	defer cancel()
	ends := u.Bus.Subscribe(1, func(e *trace.Event) bool { return e.Kind == trace.TurnEnded && e.Conversation == u.seat.Conversation })
	defer ends.Close()
	for {
		if outcome, err := u.Store.Moves.OutcomeOf(ctx, u.wake); outcome != record.TurnRunning || err != nil {
			return outcome, err
		}
		select {
		case <-ends.Events():
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

func (u *unsticking) tell(channel, report string) {
	if u.life.Err() != nil {
		return
	}
	ctx, cancel := context.WithTimeout(u.life, patience)
	defer cancel()
	input, _ := json.Marshal(map[string]string{"channelId": channel, "content": report}) // strings always encode
	result, err := u.Call(ctx, u.order.Server, mcpl.ToolCall{Name: "send_message", Input: input})
	if err == nil && result.IsError {
		err = errors.New(content.JoinText(result.Content))
	}
	if err != nil {
		u.Log.Warn("the report of an unstick was not posted", zap.String("report", report), zap.Error(err))
	}
}
