package runtime

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const (
	// maxHandover is how long a leader that is stopping keeps the lease, if its turns, modules or servers do not end.
	maxHandover = 10 * time.Second
	// maxLeadPause is the longest that a node which has failed to take over leaves the lease to others.
	maxLeadPause = 30 * time.Second
)

// A node is a runtime's part in a cluster. It follows until the lease is free, and opens a new core for each term.
type node struct {
	rt        *Runtime
	member    cluster.Member
	dirLock   *flock.Flock // nil without a data directory
	additions additions
	lingering sync.WaitGroup // the modules of past terms that have not stopped yet
	// spare are guests that are loaded already, so that taking over compiles nothing. They are guarded by rt.configuring.
	spare   *guests
	failure atomic.Pointer[error] // why the node last failed to take over
}

// join makes the runtime a node, which leads at once if no other does. The caller holds rt.configuring.
func join(ctx context.Context, rt *Runtime) error {
	n := &node{rt: rt}
	records, err := n.open(ctx)
	if err != nil {
		return errors.Join(err, n.close())
	}
	rt.setNode(n, records)

	term, err := n.member.Lead(ctx)
	if term != nil {
		if err = n.takeOver(ctx, term); errors.Is(err, ErrLeaderLost) {
			err = nil // the node's loop steps down, and tries again
		}
	}
	return err
}

func (n *node) open(ctx context.Context) (_ *store.Reader, err error) {
	rt, s := n.rt, n.rt.initial
	if s.Dir != "" {
		if n.dirLock, err = store.Lock(s.Dir); err != nil {
			return nil, err
		}
	}
	if n.spare, err = loadGuests(ctx, s, rt.log, nil); err != nil {
		return nil, err
	}
	n.member, err = s.Cluster.Join(ctx, cluster.Self{Version: s.Version, Config: s.digests(rt.secrets), Log: rt.log, Hear: rt.bus.Relay})
	if err != nil {
		return nil, err
	}
	records, err := s.Cluster.Records(ctx)
	if err == nil && s.Dir != "" && store.IsIn(s.Dir) {
		if _, err := records.People(ctx); errors.Is(err, store.ErrEmpty) {
			rt.log.Warn("the shard is new, and the data directory's SQLite store is not used; to keep its data, stop before a message comes and run `ganglion import`")
		}
	}
	return records, err
}

func (n *node) close() error {
	n.lingering.Wait()
	n.spare.discard()
	if n.member != nil {
		n.member.Leave()
	}
	if n.dirLock != nil {
		return n.dirLock.Close()
	}
	return nil
}

// run leads and follows by turns, from the end of the start until the stop.
func (n *node) run() {
	rt := n.rt
	for failures := 0; ; {
		if c := rt.current().core; c != nil {
			<-c.life.Done()
			n.stepDown(c)
		}
		var pause time.Duration
		if failures > 0 {
			pause = backoff.Delay(failures, time.Second, maxLeadPause)
		}
		if backoff.Sleep(rt.life, pause) != nil {
			return
		}
		switch err := n.campaign(rt.life); {
		case err == nil:
			failures = 0
			n.failure.Store(nil)
		case rt.life.Err() == nil && !errors.Is(err, ErrLeaderLost):
			failures++
			n.failure.Store(&err)
			rt.log.Error("this node could not take over, and follows", zap.Error(err))
		}
	}
}

// campaign waits for the lease, and takes over.
func (n *node) campaign(ctx context.Context) error {
	if err := n.rt.configure(ctx, func() error { return n.loadSpare(ctx) }); err != nil {
		return err
	}
	for {
		select {
		case <-n.member.Vacant():
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		var term cluster.Term
		err := n.rt.configure(ctx, func() (err error) {
			if term, err = n.member.Lead(ctx); err != nil {
				n.rt.log.Warn("the lease could not be taken", zap.Error(err))
			} else if term != nil {
				return n.takeOver(ctx, term)
			}
			return nil
		})
		if err != nil || term != nil {
			return err
		}
	}
}

func (n *node) loadSpare(ctx context.Context) (err error) {
	if n.spare == nil {
		n.spare, err = loadGuests(ctx, n.rt.settings.Load(), n.rt.log, nil)
	}
	return err
}

// takeOver starts a core for a term, as after a crash. If that fails, the term has ended. The caller holds rt.configuring.
func (n *node) takeOver(ctx context.Context, term cluster.Term) error {
	rt, c := n.rt, newCore(n.rt)
	c.term = term
	context.AfterFunc(term.Context(), func() { c.end(ErrLeaderLost) })
	c.calls.Add(1)
	err := c.during(ctx, "the takeover", func(ctx context.Context) (err error) {
		if c.store, err = store.OpenOn(ctx, term.Engine(), c.dispatcher); err != nil {
			return err
		}
		go c.watchTerm()
		context.AfterFunc(term.Context(), rt.bus.Tap(func(e *trace.Event) { tell(term, e) }))
		guests := n.spare
		n.spare = nil
		return c.start(ctx, guests)
	})
	if err != nil {
		term.Resign()
		return err
	}
	n.additions.restore(c)
	c.calls.Go(func() { term.Serve(c.life, c.respond) })
	rt.announceTakeover()
	return nil
}

// watchTerm makes the term and the writer end together. During a stop both last until the servers have ended.
func (c *core) watchTerm() {
	var handover <-chan time.Time
	for stopping := c.rt.life.Done(); ; {
		select {
		case <-stopping:
			stopping, handover = nil, time.After(maxHandover)
			continue
		case <-c.term.Reconnected():
			go c.store.TestWriter(c.life)
			continue
		case <-handover:
		case <-c.store.Lost():
		case <-c.term.Context().Done():
		}
		c.end(ErrLeaderLost)
		c.store.Abandon(cmp.Or(c.term.Err(), ErrStopping))
		c.term.Resign()
		return
	}
}

// stepDown closes the core of a term that has ended, unless the stop has begun and will do that. It waits for no
// callback, since the node may have to lead again.
func (n *node) stepDown(c *core) {
	rt := n.rt
	if !rt.dropCore() {
		return
	}
	c.interrupt()
	c.calls.Wait()
	for _, step := range c.closeSteps() {
		if err := step.run(); err != nil {
			rt.log.Warn("not everything ended cleanly with the term", zap.String("step", step.name), zap.Error(err))
		}
	}
	rt.log.Warn("this node no longer leads", zap.NamedError("cause", c.store.Err()))
	_ = c.store.Close() // its connection is gone
	n.lingering.Go(c.modules.Wait)
}

// tell passes on the events that are the shard's, and not this node's own.
func tell(term cluster.Term, e *trace.Event) {
	if e.Kind != trace.TurnText && e.Kind != trace.StateChanged && e.Kind != trace.Reloaded {
		term.Tell(e)
	}
}
