package runtime

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// State says where a runtime is in its life. It goes through these once, in order, but for going between running,
// quiesced and following.
type State string

// The states.
const (
	StateNew       State = "new"
	StateStarting  State = "starting"
	StateRunning   State = "running"
	StateQuiesced  State = "quiesced"
	StateFollowing State = "following" // in a cluster, this node does not lead
	StateStopping  State = "stopping"
	StateStopped   State = "stopped"
)

// A lifecycle is a runtime's state, and what it has open in that state. It makes each change of state under one mutex,
// under which calls are also let in, so that a stop knows of all that it must wait for.
type lifecycle struct {
	lifetime               // ends when the stop begins
	announce func(State)   // emits a change of state
	started  chan struct{} // closed when the first Start has done its work
	stopped  chan struct{}

	mu       sync.Mutex
	state    State         // never quiesced or following: stateNow knows those
	records  *store.Reader // nil until the store is open; a call that has been let in may read it without mu
	node     *node         // set with records, in a cluster
	core     *core         // nil until the store is open, and on a follower
	step     string        // what the stop waits for
	startErr error
	stopErr  error
}

func (l *lifecycle) init(announce func(State)) {
	l.state, l.announce, l.started, l.stopped = StateNew, announce, make(chan struct{}), make(chan struct{})
	l.begin(context.Background())
}

// A snapshot is a lifecycle at one moment.
type snapshot struct {
	state   State
	running bool // the start is over, and no stop has begun
	records *store.Reader
	node    *node
	core    *core
}

func (l *lifecycle) current() snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return snapshot{state: l.stateNow(), running: l.state == StateRunning, records: l.records, node: l.node, core: l.core}
}

// withCore runs use while the core, which may be nil, cannot be replaced.
func (l *lifecycle) withCore(use func(*core)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	use(l.core)
}

// stateNow is for a caller that holds mu.
func (l *lifecycle) stateNow() State {
	switch {
	case l.state != StateRunning:
		return l.state
	case l.core == nil || !l.core.leads():
		return StateFollowing
	}
	return l.core.holds.state()
}

// refusal says why no call is let in any more, if none is. The caller holds mu.
func (l *lifecycle) refusal() error {
	switch l.state {
	case StateStopping:
		return ErrStopping
	case StateStopped:
		return ErrStopped
	}
	return nil
}

// within runs a call in a lifetime: the runtime's, or a core's. It is refused from the first instant of its end.
func (l *lifecycle) within(ctx context.Context, span *lifetime, call string, work func(context.Context) error) error {
	l.mu.Lock()
	err := cmp.Or(l.refusal(), context.Cause(span.life))
	if err == nil && l.records == nil {
		err = ErrNotStarted
	}
	if err != nil {
		l.mu.Unlock()
		return refused(call, err)
	}
	span.calls.Add(1)
	l.mu.Unlock()
	return span.during(ctx, call, work)
}

// beginStart returns the state that it found. If that is StateNew, the caller is counted in, and must call endStart.
func (l *lifecycle) beginStart() (State, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	found := l.state
	if found == StateNew {
		l.state = StateStarting
		l.calls.Add(1)
	}
	return found, l.refusal()
}

// endStart takes the result of the start's work, and returns that of the start, which a stop may have overtaken.
func (l *lifecycle) endStart(err error) error {
	defer close(l.started)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil && l.state != StateStarting {
		err = fmt.Errorf("Start cut off: %w", ErrStopping)
	}
	if l.startErr = err; err == nil {
		l.state = StateRunning
		l.announce(l.stateNow())
		if l.node != nil {
			l.calls.Go(l.node.run)
		}
	}
	return err
}

func (l *lifecycle) awaitStart(ctx context.Context) error {
	select {
	case <-l.started:
		return l.startErr
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *lifecycle) setNode(n *node, records *store.Reader) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.node, l.records = n, records
}

func (l *lifecycle) setCore(c *core) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.core = c; l.records == nil {
		l.records = c.store.Reader
	}
}

// announceTakeover leaves one that is part of the start to endStart.
func (l *lifecycle) announceTakeover() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state == StateRunning {
		l.announce(l.stateNow())
	}
}

// dropCore makes the node a follower. It reports false if the stop has begun, which then closes the core.
func (l *lifecycle) dropCore() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refusal() != nil {
		return false
	}
	l.core = nil
	l.announce(StateFollowing)
	return true
}

// beginStop refuses all later calls. Its first caller must do the stop's work, and then call endStop.
func (l *lifecycle) beginStop() (c *core, first bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if first = l.refusal() == nil; first {
		l.state, l.step = StateStopping, "calls in progress"
		l.end(ErrStopping)
		l.announce(StateStopping)
	}
	return l.core, first
}

func (l *lifecycle) setStep(step string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.step = step
}

// endStop runs closeEvents after the last announcement, and before any Stop returns.
func (l *lifecycle) endStop(err error, closeEvents func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.state, l.step, l.stopErr = StateStopped, "", err
	l.announce(StateStopped)
	closeEvents()
	close(l.stopped)
}

// awaitStop returns the stop's result or, if ctx ends first, the step that is pending.
func (l *lifecycle) awaitStop(ctx context.Context) (pending string, err error) {
	select {
	case <-l.stopped:
	case <-ctx.Done():
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.step, l.stopErr
}
