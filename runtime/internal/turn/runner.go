// Package turn runs conversations' turns: it seals what has arrived into the history, asks the model, runs its tools,
// and hands the reply to the outbox.
//
// A turn keeps nothing in memory that it cannot read again. Each step is stored before the next begins, and each
// begins by reading the context, so a turn that a crash cut off and one that merely goes on take the same path.
package turn

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/fleet"
	"github.com/ganglion-rt/ganglion/runtime/internal/frame"
	"github.com/ganglion-rt/ganglion/runtime/internal/modhost"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/toolbox"
)

var errInterrupted = errors.New("the turn was interrupted")

// Options are a runner's parts.
type Options struct {
	Store     *store.Store
	Fleet     *fleet.Fleet
	Modules   *modhost.Registry
	Bus       *bus.Bus
	Callbacks *callback.Runner
	Log       *zap.Logger
}

// A Runner gives each conversation that is due one worker, the longest waiting first. It is safe for concurrent use.
type Runner struct {
	*pump.Pump
	opts     Options
	settings atomic.Pointer[Settings]
	packer   *toolbox.Packer
	renders  singleflight.Group // the conversations that share a deferred batch share its one render

	mu       sync.Mutex
	workers  map[int64]*worker // by conversation
	oneShots int
	freed    chan struct{} // closed when a one-shot run next ends
}

type worker struct {
	turn   atomic.Int64
	cancel context.CancelCauseFunc
}

// New returns a runner that is paused.
func New(opts Options, settings *Settings) *Runner {
	r := &Runner{opts: opts, packer: toolbox.NewPacker(opts.Log), workers: map[int64]*worker{}, freed: make(chan struct{})}
	r.settings.Store(settings)
	r.Pump = pump.New(pump.Job{
		Due: opts.Store.DueConversations, Work: r.work,
		Workers: func() int { return r.settings.Load().Turns },
		Failed:  func(err error) { opts.Log.Error("a turn could not be stored", zap.Error(err)) },
	})
	return r
}

// Configure applies to turns from their next request on.
func (r *Runner) Configure(settings *Settings) {
	r.settings.Store(settings)
	r.Kick()
}

// Abort ends a conversation's turn, with no reply.
func (r *Runner) Abort(ctx context.Context, conversation int64) error {
	note := fromUser(frame.Note("The operator ended this turn. Do not take it up again unasked."))
	turn, err := r.opts.Store.Abort(ctx, conversation, note)
	if err == nil {
		r.interrupt(conversation, turn)
	}
	return err
}

// Interrupt has a conversation's worker read the store afresh.
func (r *Runner) Interrupt(conversation int64) { r.interrupt(conversation, 0) }

func (r *Runner) interrupt(conversation, turn int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w := r.workers[conversation]; w != nil && (turn == 0 || w.turn.Load() <= turn) {
		w.cancel(errInterrupted)
	}
}

// work takes a conversation through one turn, or as much of one as its provider allows.
func (r *Runner) work(ctx context.Context, conversation int64) error {
	w := new(worker)
	ctx, w.cancel = context.WithCancelCause(ctx)
	r.mu.Lock()
	r.workers[conversation] = w
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.workers, conversation)
		w.cancel(nil)
	}()

	turn, err := r.next(ctx, conversation)
	if turn != nil && err == nil {
		w.turn.Store(turn.ID)
		err = r.take(ctx, turn)
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, store.ErrGone) {
		return nil
	}
	return fmt.Errorf("conversation %d: %w", conversation, err)
}
