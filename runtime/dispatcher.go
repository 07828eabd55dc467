package runtime

import (
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
	"github.com/ganglion-rt/ganglion/runtime/internal/modhost"
	"github.com/ganglion-rt/ganglion/runtime/internal/outbox"
	"github.com/ganglion-rt/ganglion/runtime/internal/routing"
	"github.com/ganglion-rt/ganglion/runtime/internal/timetable"
	"github.com/ganglion-rt/ganglion/runtime/internal/turn"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const progressEvery = 2 * time.Second

// A dispatcher is the store's listener: after a commit, it tells the part that has new work.
type dispatcher struct {
	log      *zap.Logger
	bus      *bus.Bus
	reported time.Time // when the progress of an upgrade of the store was last logged

	// These are made around the open store, before it has any work to announce.
	routing   *routing.Routing
	turns     *turn.Runner
	outbox    *outbox.Outbox
	modules   *modhost.Registry
	timetable *timetable.Timetable
}

func (d *dispatcher) Upgrading(done, total int64) {
	if done == 0 || done == total || time.Since(d.reported) >= progressEvery {
		d.reported = time.Now()
		d.log.Info("upgrading the store; a stop leaves it as it was", zap.Int64("done", done), zap.Int64("rows", total))
	}
}

func (d *dispatcher) Emit(e *trace.Event)                 { d.bus.Emit(e) }
func (d *dispatcher) EventsQueued(queue routestore.Queue) { d.routing.Notify(queue) }
func (d *dispatcher) TurnsDue()                           { d.turns.Kick() }
func (d *dispatcher) Delivered(conversation int64)        { d.turns.Delivered(conversation) }
func (d *dispatcher) ApprovalsDue()                       { d.turns.Approved.Kick() }
func (d *dispatcher) SendsDue(server string)              { d.outbox.Kick(server) }
func (d *dispatcher) ModuleTimersChanged(module string)   { d.modules.TimersChanged(module) }
func (d *dispatcher) Forgot(conversation int64)           { d.turns.Forgot(conversation) }

func (d *dispatcher) TimersChanged() {
	d.routing.TimersChanged()
	d.timetable.Kick()
}
