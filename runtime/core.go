package runtime

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/fleet"
	"github.com/ganglion-rt/ganglion/runtime/internal/hostcmd"
	"github.com/ganglion-rt/ganglion/runtime/internal/marker"
	"github.com/ganglion-rt/ganglion/runtime/internal/modhost"
	"github.com/ganglion-rt/ganglion/runtime/internal/outbox"
	"github.com/ganglion-rt/ganglion/runtime/internal/routing"
	"github.com/ganglion-rt/ganglion/runtime/internal/spans"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/timetable"
	"github.com/ganglion-rt/ganglion/runtime/internal/turn"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const progressEvery = 2 * time.Second

// A core is a runtime's parts, from when its store is open. They meet only here: the store tells the core of new work,
// and the core tells the part whose work it is.
type core struct {
	rt       *Runtime
	since    time.Time
	reported time.Time // when the progress of an upgrade of the store was last logged
	settings atomic.Pointer[settings]
	// configuring holds a token for the whole of the start or a reload.
	configuring chan struct{}

	store     *store.Store
	fleet     *fleet.Fleet
	modules   *modhost.Registry
	routing   *routing.Routing
	turns     *turn.Runner
	outbox    *outbox.Outbox
	janitor   *store.Janitor
	marker    *marker.Marker
	desk      *hostcmd.Desk
	timetable *timetable.Timetable
	holds     holds
}

// openCore takes the data directory first, so that a second process is refused before it has done anything.
func openCore(ctx context.Context, rt *Runtime) (*core, *guests, error) {
	c := &core{rt: rt, since: time.Now(), configuring: make(chan struct{}, 1)}
	s := rt.initial
	c.settings.Store(s)
	c.configuring <- struct{}{}
	var err error
	if c.store, err = store.Open(ctx, s.Dir, c); err != nil {
		return nil, nil, err
	}
	tracer := spans.New(s.TracerProvider)
	c.store.Secrets, c.store.Spans = rt.secrets, tracer
	guests, err := loadGuests(ctx, s, rt.log, nil)
	if err != nil {
		return nil, nil, errors.Join(err, c.store.Close())
	}

	c.fleet = fleet.New(rt.life, fleet.Options{
		Host: c, Store: c.store, Locals: &rt.locals, Bus: rt.bus, Callbacks: rt.callbacks, Log: rt.log, Version: s.Version,
		DataDir: s.Dir,
	})
	c.modules = modhost.New(modhost.Options{
		Store: c.store, Fleet: c.fleet, Bus: rt.bus, Callbacks: rt.callbacks, Log: rt.log,
		HookTimeout: c.HookTimeout, Backlog: c.Backlog,
		Guard: func(ctx context.Context, call string, work func(context.Context) error) error {
			return rt.do(ctx, call, func(ctx context.Context, _ *core) error { return work(ctx) })
		},
	})
	c.turns = turn.New(turn.Options{
		Store: c.store, Fleet: c.fleet, Modules: c.modules, Bus: rt.bus, Callbacks: rt.callbacks, Log: rt.log, Spans: tracer,
	}, s.turns)
	c.routing = routing.New(routing.Options{Store: c.store, Bus: rt.bus, Log: rt.log, Spans: tracer, Seed: c.modules.Seed, HasSeeds: c.modules.HasSeeds})
	c.outbox = outbox.New(c.store.Outbox, c.fleet, rt.log, tracer)
	c.janitor = store.NewJanitor(c.store, func(err error) { rt.log.Error("expired or forgotten records were not all removed", zap.Error(err)) })
	c.marker = marker.New(c.store.Marks, c.callTool, rt.log)
	c.desk = c.newDesk()
	c.timetable = timetable.New(c.store.Schedules, c.describePlace, rt.log)
	c.holds = holds{routing: c.routing, work: []pausable{c.turns, c.turns.Approved, c.timetable}}
	return c, guests, nil
}

// start applies the configuration like a reload, and then lets go of the work that the store holds.
func (c *core) start(ctx context.Context, g *guests) error {
	defer func() { <-c.configuring }()
	quiesced, err := c.store.Quiesced(ctx)
	if err != nil {
		return err
	}
	c.holds.change(func(h *holds) { h.quiesced = quiesced })
	if err := c.desk.ResumeUnsticks(ctx); err != nil {
		return err
	}
	if _, err := c.apply(ctx, c.settings.Load(), g); err != nil {
		return err
	}
	c.fleet.StartAccounting()
	if err := errors.Join(c.announcePeople(ctx), c.routing.Recover(ctx), c.fleet.RetryLocalReplies(ctx), c.outbox.Start(ctx), ctx.Err()); err != nil {
		return err
	}
	c.holds.change(func(h *holds) { h.started = true })
	c.marker.SetPaused(false)
	return nil
}

// stopSteps ends work before what it works with: turns use modules, modules use servers, and all use the store.
func (c *core) stopSteps() []stopStep {
	return []stopStep{
		{"turns and replies", func() error {
			var closing sync.WaitGroup
			for _, end := range []func(){
				c.timetable.Close, c.routing.Close, c.turns.Close, c.outbox.Close, c.janitor.Close, c.marker.Close, c.desk.Wait, c.fleet.AwaitAccounting,
			} {
				closing.Go(end)
			}
			closing.Wait()
			return nil
		}},
		{"modules", c.modules.Close},
		{"servers", func() error { return c.fleet.Registry().Close(context.Background()) }},
		{"callbacks", func() error {
			c.modules.Wait()
			<-c.rt.callbacks.Idle()
			c.settings.Load().closeModels(nil)
			return nil
		}},
		{"the store", c.store.Close},
	}
}

// The core is the store's listener.

func (c *core) Upgrading(done, total int64) {
	if done == 0 || done == total || time.Since(c.reported) >= progressEvery {
		c.reported = time.Now()
		c.rt.log.Info("upgrading the store; a stop leaves it as it was", zap.Int64("done", done), zap.Int64("rows", total))
	}
}

func (c *core) Emit(e *trace.Event)                 { c.rt.bus.Emit(e) }
func (c *core) EventsQueued(queue routestore.Queue) { c.routing.Notify(queue) }
func (c *core) TurnsDue()                           { c.turns.Kick() }
func (c *core) ApprovalsDue()                       { c.turns.Approved.Kick() }
func (c *core) SendsDue(server string)              { c.outbox.Kick(server) }
func (c *core) ModuleTimersChanged(module string)   { c.modules.TimersChanged(module) }
func (c *core) Forgot(conversation int64)           { c.turns.Forgot(conversation) }

func (c *core) TimersChanged() {
	c.routing.TimersChanged()
	c.timetable.Kick()
}

// The core is the fleet's host.

func (c *core) Backlog() int               { return c.settings.Load().Limits.Backlog }
func (c *core) HookTimeout() time.Duration { return c.settings.Load().Limits.HookTimeout }
func (c *core) Model() mcpl.ModelInfo      { return c.turns.OneShots.Model() }
func (c *core) ToolsListed(string) {
	c.turns.Nudge(cause.ToolList)
	c.turns.Approved.ToolsChanged()
}
func (c *core) HasAccountants() bool              { return c.modules.HasAccountants() }
func (c *core) Account(ctx context.Context) error { return c.modules.Account(ctx) }

func (c *core) ServerChanged(id string) {
	c.outbox.ServerChanged(id)
	c.marker.ServerChanged(id)
}

func (c *core) HoldForAccounting(reason string) {
	c.holds.change(func(h *holds) { h.accounting = reason })
}

func (c *core) Infer(ctx context.Context, server string, req mcpl.InferenceRequest) (mcpl.InferenceResult, error) {
	if c.holds.reason() != "" {
		return mcpl.InferenceResult{}, mcpl.ErrBusy
	}
	return c.turns.OneShots.Infer(ctx, server, req)
}
