// Package turn runs conversations' turns. It decides nothing about them: it claims a conversation that is due, loads
// its state, asks package conversation what to do, does that, and commits the step.
//
// runner.go gives out the workers, and begin.go begins a turn from an inbox. run.go is the loop, which gets its facts
// from facts.go, its requests from request.go and its tool calls from calls.go. ask.go runs the same loop in memory.
// A turn that must wait gives up its worker, and waits.go has it looked at again when there is reason to.
package turn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/live"
	"github.com/ganglion-rt/ganglion/runtime/internal/models"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/toolbox"
)

var errInterrupted = errors.New("the turn was interrupted")

// Options are a runner's parts, which its toolbox has too.
type Options = toolbox.Options

// parts are what every run works with.
type parts struct {
	Options
	turns store.Turns
	tools *toolbox.Toolbox
	setup atomic.Pointer[setup]
}

// A setup is settings, with each agent's models.
type setup struct {
	*Settings
	models *models.Set
	chains map[string]models.Chain
}

// A Runner gives each conversation that is due one worker. It is safe for concurrent use.
type Runner struct {
	*Scheduler
	OneShots *OneShots
	Approved *Approved

	drafts  *live.Board
	parts   *parts
	opener  opener
	resting cache

	mu      sync.Mutex
	workers map[int64]*worker // by conversation
}

type worker struct {
	turn atomic.Int64
	// caughtUp is set while its conversation has been given no message since the turn looked for its author's.
	caughtUp atomic.Bool
	cancel   context.CancelCauseFunc
}

// New returns a runner that is paused.
func New(opts Options, settings *Settings, drafts *live.Board) *Runner {
	p := &parts{Options: opts, turns: opts.Store.Turns}
	r := &Runner{drafts: drafts, parts: p, OneShots: &OneShots{parts: p}, opener: opener{parts: p}, workers: map[int64]*worker{}}
	r.Scheduler, r.Approved = newScheduler(p, r.work), newApproved(p)
	p.tools = toolbox.New(opts, func(server string) { r.nudge(store.Waiters{For: cause.ServerBusy.With(server)}, 1) })
	p.setup.Store(&setup{models: models.NewSet(models.Options{
		Bus: opts.Bus, Callbacks: opts.Callbacks, Log: opts.Log, Spans: opts.Spans, Recovered: r.recovered,
	})})
	r.Configure(settings)
	return r
}

// Configure applies to turns from their next step on. It must not overlap itself.
func (r *Runner) Configure(settings *Settings) {
	next := &setup{Settings: settings, models: r.parts.setup.Load().models.Next(), chains: map[string]models.Chain{}}
	for _, name := range slices.Sorted(maps.Keys(settings.Agents)) {
		next.chains[name] = next.models.Chain(settings.Agents[name].models()...)
	}
	r.parts.setup.Store(next)
	r.parts.tools.Forget()
	r.Kick()
}

func (r *Runner) recovered(m *models.Model) {
	for agent, chain := range r.parts.setup.Load().chains {
		if slices.Contains(chain, m) {
			r.modelAnswers(agent)
		}
	}
}

// Models returns the agents' models.
func (r *Runner) Models() []*models.Model { return r.parts.setup.Load().models.All() }

// ToolWarnings says which of a server's tools the agents are not offered, and which may be destructive unnoticed.
func (r *Runner) ToolWarnings(server string) []string {
	warnings, agents := r.parts.tools.LeftOut(server), r.parts.setup.Load().Agents
	for _, name := range slices.Sorted(maps.Keys(agents)) {
		if warning := r.parts.tools.Unannotated(agents[name].kit, server); warning != "" {
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

// Close ends the work in flight, and waits for it.
func (r *Runner) Close() {
	r.Approved.Cancel()
	r.pump.Close()
	r.Approved.Close()
	r.resting.clear()
}

// Abort ends a conversation's turn, with no reply.
func (r *Runner) Abort(ctx context.Context, id int64) error {
	turn, err := r.parts.turns.Abort(ctx, id)
	if err == nil && turn != 0 {
		r.interrupt(id, turn)
		r.resting.take(id).drop()
		r.changed.raise()
	}
	return err
}

// Forgot has a conversation's worker read the store afresh. With 0, it keeps no history in memory from before.
func (r *Runner) Forgot(id int64) {
	if r.interrupt(id, 0); id == 0 {
		r.resting.clear()
	}
	r.changed.raise()
}

// Delivered has a conversation's turn look again for what its author has written.
func (r *Runner) Delivered(id int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w := r.workers[id]; w != nil {
		w.caughtUp.Store(false)
	}
}

func (r *Runner) interrupt(id, turn int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if w := r.workers[id]; w != nil && (turn == 0 || w.turn.Load() <= turn) {
		w.cancel(errInterrupted)
	}
}

// work takes a conversation through one turn, or until that must wait.
func (r *Runner) work(ctx context.Context, id int64) error {
	w := new(worker)
	ctx, w.cancel = context.WithCancelCause(ctx)
	r.mu.Lock()
	r.workers[id] = w
	r.mu.Unlock()
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.workers, id)
		w.cancel(nil)
	}()

	claim, err := r.opener.claim(ctx, id, r.mayBegin())
	if claim != nil && err == nil {
		w.turn.Store(claim.turn.ID)
		err = r.take(ctx, w, claim)
	}
	if err == nil || ctx.Err() != nil || errors.Is(err, store.ErrGone) {
		return nil
	}
	return fmt.Errorf("conversation %d: %w", id, err)
}

// take loads a turn's history, from memory if that is still good, and runs the turn.
func (r *Runner) take(ctx context.Context, w *worker, claim *claim) (err error) {
	if agent := claim.turn.Conversation.Agent; claim.turn.Wait.For.Code == cause.Provider && r.parts.setup.Load().chains[agent].Up() {
		r.modelAnswers(agent)
	}
	kept := r.resting.take(claim.turn.Conversation.ID)
	t := newRun(r.parts, stored{r.parts.turns, claim.turn}, claim.turn)
	ctx, span := t.beginSpan(r.parts.Spans.Within(ctx, claim.turn.Wake.Trace))
	defer func() { t.endSpan(span, err) }()
	t.linkSpan(ctx, claim.waking)
	t.worker, t.session = w, kept.resume(claim.turn.ID)
	t.draft = r.drafts.Open(claim.turn.ID, modules.Channel{Server: claim.turn.Wake.Channel.Server, ID: claim.turn.Wake.Channel.ID})
	defer t.draft.Close()
	if kept != nil && kept.mark == claim.before {
		t.state.History = append(kept.history, claim.entries...)
	} else {
		t.state.History, err = r.parts.turns.History(ctx, claim.turn.Conversation)
	}
	if err == nil {
		err = t.proceed(ctx)
	}
	if err != nil || ctx.Err() != nil {
		t.session.cutOff(ctx)
		return err
	}

	turn := &t.state.Turn
	r.resting.put(turn.Conversation.ID, &resting{mark: turn.Conversation.Mark, history: t.state.History, session: t.session.pause(turn)})
	if t.waitIsOver(ctx) { // it ended between the turn's look and its commit, so the nudge missed the turn
		r.nudge(waitersLike(turn), everyone)
	}
	return nil
}
