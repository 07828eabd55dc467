package mcpl

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/backoff"
)

const (
	// drainTime is how long each write may still take once a connection is ending.
	drainTime = 2 * time.Second
	// The pauses between the tries of a notification's write.
	shortestWritePause = 100 * time.Millisecond
	longestWritePause  = 5 * time.Second
)

var errNoAdmit = errors.New("the host takes no events")

// A keeper has the handler store a connection's events. A request that cannot be stored is refused, and its server sends
// it again. A notification waits for no room, and its write is tried until it succeeds.
type keeper struct {
	remote  *remote
	inbox   *inbox
	handler Handler

	hurried context.Context // the host is waiting for the connection to end
	hurry   context.CancelFunc
	life    context.Context // what is left will not be stored
	discard context.CancelFunc
}

func newKeeper(r *remote, b *inbox, h Handler) *keeper {
	k := &keeper{remote: r, inbox: b, handler: h}
	k.life, k.discard = context.WithCancel(context.Background())
	k.hurried, k.hurry = context.WithCancel(k.life)
	return k
}

// awaitRoom slows down a server whose data comes as requests. A notification behind them ends the wait, since it has to
// be stored, and they come before it.
func (k *keeper) awaitRoom(items []item) {
	if !slices.ContainsFunc(items, item.notified) {
		ctx, cancel := k.inbox.untilNotified(k.remote.ctx)
		defer cancel()
		defer context.AfterFunc(k.remote.intake, cancel)()
		k.handler.AwaitRoom(ctx, k.remote.id)
	}
}

// store returns the admissions that are still to be answered, with their receipts or the error that they met.
func (k *keeper) store(waiting []admission, events []Event) ([]admission, []Receipt, error) {
	for failures := 1; ; failures++ {
		notified := slices.ContainsFunc(waiting, admission.notified)
		lastTry, ending := k.hurried.Err() != nil, k.remote.ctx
		if notified {
			ending = k.hurried
		}
		receipts, err := k.write(ending, events)
		switch {
		case err == nil || !notified || errors.Is(err, errNoAdmit):
			return waiting, receipts, err
		case lastTry:
			k.discard()
			return waiting, nil, err
		}
		waiting, events = k.refuseRequests(waiting)
		_ = backoff.Sleep(k.hurried, backoff.Delay(failures, shortestWritePause, longestWritePause))
	}
}

// refuseRequests spares requests the wait for a store that fails, and returns the notifications with their events.
func (k *keeper) refuseRequests(waiting []admission) (left []admission, events []Event) {
	refused := k.inbox.takeIf(func(it item) bool { return it.lane != "" && isRequest(it) })
	for _, a := range waiting {
		if a.notified() {
			left, events = append(left, a), append(events, a.events...)
		} else {
			refused = append(refused, a.item)
		}
	}
	for _, it := range refused {
		k.remote.refuse(it.req, tryLater("the host could not store this"))
	}
	return left, events
}

// write makes one call to the handler, which has drainTime more once ending has ended.
func (k *keeper) write(ending context.Context, events []Event) ([]Receipt, error) {
	if len(events) == 0 || k.life.Err() != nil {
		return nil, k.life.Err()
	}
	ctx, cancel := context.WithCancel(k.life)
	defer cancel()
	defer context.AfterFunc(ending, func() {
		_ = backoff.Sleep(ctx, drainTime)
		cancel()
	})()
	receipts, err := k.handler.Admit(ctx, k.remote.id, events)
	if err == nil && len(receipts) != len(events) {
		err = fmt.Errorf("the handler gave %d receipts for %d events", len(receipts), len(events))
	}
	if err != nil && ctx.Err() == nil && !errors.Is(err, ErrBusy) && !errors.Is(err, errNoAdmit) {
		k.remote.log.Error("could not admit events", zap.Int("events", len(events)), zap.Error(err))
	}
	return receipts, err
}
