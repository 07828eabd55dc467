// Package outbox sends the replies that the store holds. Each server has a lane of its own, so that one that is down
// or slow holds up no other, and within a lane each channel sends one reply at a time, which keeps its order.
package outbox

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/spans"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

const (
	channelsAtOnce = 64 // on one server
	openTimeout    = 5 * time.Second
	// A server that is connected but takes no input, as while it logs in, will report no change. Its lane rests for
	// as long as has passed since the last one, within these bounds.
	minDownPause = 250 * time.Millisecond
	maxDownPause = 10 * time.Second
)

// Servers are where replies go. The errors are those of an [mcpl.Registry].
type Servers interface {
	Publish(ctx context.Context, server string, post mcpl.Post) error
	// PostLimit returns the UTF-16 units that one post may have, or 0 if that is not known.
	PostLimit(ctx context.Context, server, channel string) int
	OpenChannel(ctx context.Context, server, channel string) error
}

// An Outbox is safe for concurrent use.
type Outbox struct {
	store   store.Outbox
	servers Servers
	log     *zap.Logger
	spans   *spans.Tracer

	mu      sync.Mutex
	running bool
	lanes   map[string]*lane
}

type lane struct {
	*pump.Pump
	changes int       // of its server
	changed bool      // since its replies were last hurried
	since   time.Time // the last change
	resume  *time.Timer
}

// New returns an outbox that sends nothing until it is started.
func New(s store.Outbox, servers Servers, log *zap.Logger, tracer *spans.Tracer) *Outbox {
	return &Outbox{store: s, servers: servers, log: log, spans: tracer, lanes: map[string]*lane{}}
}

// Start begins to send. From now on a reply for a server that is not there is parked.
func (o *Outbox) Start(ctx context.Context) error {
	o.mu.Lock()
	o.running = true
	o.mu.Unlock()
	servers, err := o.store.Senders(ctx)
	for _, server := range servers {
		o.ServerChanged(server)
	}
	return err
}

// Kick says that a server has something to be sent. It never blocks.
func (o *Outbox) Kick(server string) {
	o.onLane(server, func(l *lane) { l.Kick() })
}

// ServerChanged says that a server has connected or gone, so that what waits for it need wait no longer.
func (o *Outbox) ServerChanged(server string) {
	o.onLane(server, func(l *lane) {
		l.changes++
		l.changed, l.since = true, time.Now()
		l.SetPaused(false)
	})
}

// Close waits for the publishes that are under way, but not for long.
func (o *Outbox) Close() {
	o.mu.Lock()
	o.running = false
	var closing sync.WaitGroup
	for _, l := range o.lanes {
		if l.resume != nil {
			l.resume.Stop()
		}
		closing.Go(l.Close)
	}
	o.mu.Unlock()
	closing.Wait()
}

func (o *Outbox) onLane(server string, do func(*lane)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.running {
		return
	}
	if o.lanes[server] == nil {
		o.lanes[server] = &lane{Pump: pump.New(pump.Job{
			Due:     func(ctx context.Context, limit int) ([]pump.Item, error) { return o.due(ctx, server, limit) },
			Work:    func(ctx context.Context, channel int64) error { return o.work(ctx, server, channel) },
			Workers: func() int { return channelsAtOnce },
			Failed:  func(err error) { o.log.Error("the outbox failed", zap.String("server", server), zap.Error(err)) },
		})}
		o.lanes[server].SetPaused(false)
	}
	do(o.lanes[server])
}

func (o *Outbox) due(ctx context.Context, server string, limit int) ([]pump.Item, error) {
	var changed bool
	o.onLane(server, func(l *lane) { changed, l.changed = l.changed, false })
	items, err := o.store.Due(ctx, server, limit)
	if changed && len(items) > 0 {
		err = o.store.Hurry(ctx, server)
	}
	return items, err
}

// work does what is due on a channel, and rests the lane if its server turns out to be down.
func (o *Outbox) work(ctx context.Context, server string, channel int64) error {
	var before int
	o.onLane(server, func(l *lane) { before = l.changes })
	err := o.serve(ctx, channel)
	switch {
	case errors.Is(err, mcpl.ErrDown):
		o.onLane(server, func(l *lane) {
			if l.changes != before {
				return
			}
			l.SetPaused(true)
			pause := min(max(time.Since(l.since), minDownPause), maxDownPause)
			if l.resume == nil {
				l.resume = time.AfterFunc(pause, func() { l.SetPaused(false) })
			}
			l.resume.Reset(pause)
		})
	case !errors.Is(err, store.ErrGone):
		return err
	}
	return nil
}

func (o *Outbox) serve(ctx context.Context, channel int64) error {
	work, err := o.store.Work(ctx, channel)
	if err != nil {
		return err
	}
	if work.Open {
		// A channel that does not open now is opened when its server next registers it.
		opening, cancel := context.WithTimeout(ctx, openTimeout)
		if err := o.servers.OpenChannel(opening, work.Channel.Server, work.Channel.ID); err != nil {
			o.log.Debug("a channel was not opened", zap.Error(err))
		}
		cancel()
	}
	if work.Open || work.Reply == nil {
		return o.store.Reschedule(ctx, channel, work.Open)
	}
	return o.send(ctx, work.Reply)
}
