package runtime

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
	"github.com/ganglion-rt/ganglion/runtime/internal/fleet"
	"github.com/ganglion-rt/ganglion/runtime/internal/hostcmd"
	"github.com/ganglion-rt/ganglion/runtime/internal/marker"
	"github.com/ganglion-rt/ganglion/runtime/internal/modhost"
	"github.com/ganglion-rt/ganglion/runtime/internal/outbox"
	"github.com/ganglion-rt/ganglion/runtime/internal/routing"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/timetable"
	"github.com/ganglion-rt/ganglion/runtime/internal/turn"
)

// A core is a runtime's parts, while its store is open for writing: from the start to the stop, or in a cluster for one
// term as the leader. They are made, joined to each other, started and closed here.
type core struct {
	lifetime
	rt       *Runtime
	term     cluster.Term // nil outside a cluster
	since    time.Time
	settings *atomic.Pointer[settings] // the runtime's

	dispatcher *dispatcher
	store      *store.Store
	fleet      *fleet.Fleet
	modules    *modhost.Registry
	routing    *routing.Routing
	turns      *turn.Runner
	outbox     *outbox.Outbox
	janitor    *store.Janitor
	marker     *marker.Marker
	desk       *hostcmd.Desk
	timetable  *timetable.Timetable
	holds      holds
	places     places
}

func newCore(rt *Runtime) *core {
	c := &core{rt: rt, since: time.Now(), settings: &rt.settings, dispatcher: &dispatcher{log: rt.log, bus: rt.bus}}
	c.begin(rt.life)
	return c
}

// assemble makes the parts around the store.
func (c *core) assemble() {
	rt, s, tracer := c.rt, c.settings.Load(), c.rt.spans
	c.store.Secrets, c.store.Spans = rt.secrets, tracer
	c.fleet = fleet.New(c.life, fleet.Options{
		Host: c, Store: c.store, Locals: &rt.locals, Bus: rt.bus, Callbacks: rt.callbacks, Log: rt.log, Version: rt.initial.Version,
		DataDir: s.Dir,
	})
	c.places = places{c.fleet}
	c.modules = modhost.New(modhost.Options{
		Store: c.store, Fleet: c.fleet, Bus: rt.bus, Callbacks: rt.callbacks, Log: rt.log,
		HookTimeout: c.HookTimeout, Backlog: c.Backlog, Guard: c.do,
	})
	c.turns = turn.New(turn.Options{
		Store: c.store, Fleet: c.fleet, Modules: c.modules, Bus: rt.bus, Callbacks: rt.callbacks, Log: rt.log, Spans: tracer,
	}, s.turns, &rt.drafts)
	c.routing = routing.New(routing.Options{Store: c.store, Bus: rt.bus, Log: rt.log, Spans: tracer, Seed: c.modules.Seed, HasSeeds: c.modules.HasSeeds})
	c.outbox = outbox.New(c.store.Outbox, c.fleet, rt.log, tracer)
	c.janitor = store.NewJanitor(c.store, func(err error) { rt.log.Error("expired or forgotten records were not all removed", zap.Error(err)) })
	c.marker = marker.New(c.store.Marks, c.callTool, rt.log)
	c.desk = c.newDesk()
	c.timetable = timetable.New(c.store.Schedules, c.places.describe, rt.log)
	c.holds = holds{routing: c.routing, work: []pausable{c.turns, c.turns.Approved, c.timetable}}
	d := c.dispatcher
	d.routing, d.turns, d.outbox, d.modules, d.timetable = c.routing, c.turns, c.outbox, c.modules, c.timetable
}

// start makes this the runtime's core, applies the configuration like a reload, and then lets go of the work that the
// store holds. It takes the guests. Even if it fails, the core is to be closed.
func (c *core) start(ctx context.Context, g *guests) error {
	defer g.discard()
	c.assemble()
	c.rt.setCore(c)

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

// leads reports whether the core has started, and has not been deposed.
func (c *core) leads() bool { return c.holds.hasStarted() && c.life.Err() == nil }

// interrupt stops what a call in progress may be waiting for, such as a turn's tool.
func (c *core) interrupt() {
	c.fleet.Registry().StopIntake()
	c.turns.Approved.Cancel()
	c.turns.Cancel()
}

// closeSteps ends work before what it works with: turns use modules, and modules use servers. The store is left open.
func (c *core) closeSteps() []stopStep {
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
		{"the lease", func() error {
			if c.term != nil {
				c.term.Resign()
			}
			return nil
		}},
	}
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

func (c *core) Deposed() error {
	if c.term == nil {
		return nil
	}
	return c.term.Err()
}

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
