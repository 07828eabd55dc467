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
	// rerunWait bounds how long an unstick waits for one turn, and for its report to be posted.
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
	store.Unstick
}

// unstick makes the first rewind itself, so that a refusal of that is its result.
func (d *Desk) unstick(ctx context.Context, r *request) (result, error) {
	u := &unsticking{d, store.Unstick{Order: r.order(), Most: r.count("maxRewinds", usualRewinds, maxRewinds)}}
	u.Order.Marks = record.MarkNone
	var err error
	if u.Seat, err = d.seat(ctx, r); err != nil {
		return nil, err
	}
	u.ReportTo = cmp.Or(r.text("channelId"), u.Seat.Channel)
	if err := u.rewind(ctx); err != nil {
		return nil, err
	}
	d.unsticks.Go(u.run)
	return struct {
		success
		Started bool `json:"started"`
		Cap     int  `json:"cap"`
	}{ok, true, u.Most}, nil
}

// ResumeUnsticks goes on with those that the last stop cut off. It must come before any command.
func (d *Desk) ResumeUnsticks(ctx context.Context) error {
	list, err := d.Store.Moves.Unsticks(ctx)
	for _, u := range list {
		d.unsticks.Go((&unsticking{d, u}).run)
	}
	return err
}

func (u *unsticking) run() {
	report := u.finish()
	if u.life.Err() != nil {
		return // the next start goes on
	}
	// It ends before its report, so that whoever reads that can ask for another.
	err := u.Store.Moves.EndUnstick(u.life, u.Seat.Conversation)
	if err == nil {
		err = u.tell(report)
	}
	if err != nil {
		u.Log.Warn("the report of an unstick was not posted", zap.String("report", report), zap.Error(err))
	}
}

func (u *unsticking) rewind(ctx context.Context) (err error) {
	u.Unstick, err = u.Store.Moves.Rewind(ctx, u.Unstick, fmt.Sprintf(rewindNotice, u.Rewinds+1))
	return err
}

// finish rewinds until a turn is not refused, and returns the report.
func (u *unsticking) finish() string {
	for {
		outcome, err := u.awaitTurn()
		dropped := fmt.Sprintf("Exchanges dropped: %d.", u.Rewinds)
		switch {
		case err != nil:
			return "Unstick has stopped waiting for the model's answer. " + dropped
		case outcome == record.TurnAborted:
			return "Unstick has stopped, since its turn was aborted. " + dropped
		case outcome != record.TurnParked:
			return "Unstuck: the model answers again. " + dropped
		case u.Rewinds == u.Most:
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
	ends := u.Bus.Subscribe(1, func(e *trace.Event) bool { return e.Kind == trace.TurnEnded && e.Conversation == u.Seat.Conversation })
	defer ends.Close()
	for {
		if outcome, err := u.Store.Moves.OutcomeOf(ctx, u.Wake); outcome != record.TurnRunning || err != nil {
			return outcome, err
		}
		select {
		case <-ends.Events():
		case <-ctx.Done():
			return "", ctx.Err()
		}
	}
}

// tell posts the report. It waits for a server that is down, as after a start.
func (u *unsticking) tell(report string) error {
	ctx, cancel := context.WithTimeout(u.life, rerunWait)
	defer cancel()
	changes := u.Bus.Subscribe(1, func(e *trace.Event) bool {
		return e.Server == u.Order.Server && (e.Kind == trace.ServerConnected || e.Kind == trace.ToolsChanged)
	})
	defer changes.Close()
	input, _ := json.Marshal(map[string]string{"channelId": u.ReportTo, "content": report}) // strings always encode
	for {
		result, err := u.Call(ctx, u.Order.Server, mcpl.ToolCall{Name: "send_message", Input: input})
		if err == nil && result.IsError {
			return errors.New(content.JoinText(result.Content))
		} else if !errors.Is(err, mcpl.ErrDown) && !errors.Is(err, mcpl.ErrUnknownServer) {
			return err
		}
		select {
		case <-changes.Events():
		case <-ctx.Done():
			return err
		}
	}
}
