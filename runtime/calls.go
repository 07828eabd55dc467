package runtime

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// A lifetime is that of a runtime or a core. Its end cancels the calls that were let in, and they are waited for before
// any part is closed.
type lifetime struct {
	life  context.Context
	end   context.CancelCauseFunc
	calls sync.WaitGroup
}

func (l *lifetime) begin(parent context.Context) { l.life, l.end = context.WithCancelCause(parent) }

// during runs a call that has been counted in.
func (l *lifetime) during(ctx context.Context, call string, work func(context.Context) error) error {
	defer l.calls.Done()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(l.life, func() { cancel(context.Cause(l.life)) })()
	err := work(ctx)
	why := context.Cause(l.life)
	if why == nil && errors.Is(err, store.ErrLost) {
		why = ErrLeaderLost
	}
	switch {
	case err != nil && why != nil && !errors.Is(err, why):
		return fmt.Errorf("%s cut off: %w: %w", call, why, err)
	case err == ErrReentrant, err == ErrQuiesced: //nolint:errorlint // a wrapped one has been worded already
		return refused(call, err)
	default:
		return err
	}
}

// do runs a call that needs no core, and so goes on when the leader changes.
func (rt *Runtime) do(ctx context.Context, call string, work func(context.Context) error) error {
	return rt.within(ctx, &rt.lifetime, call, work)
}

// do runs a call on this core and no other.
func (c *core) do(ctx context.Context, call string, work func(context.Context) error) error {
	err := c.rt.within(ctx, &c.lifetime, call, work)
	if c.store.Err() != nil {
		c.end(ErrLeaderLost) // before the caller can try again
	}
	return err
}

func refused(call string, why error) error { return fmt.Errorf("%s refused: %w", call, why) }
