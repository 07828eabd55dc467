package router

import (
	"container/heap"
	"context"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A Memory routes events one by one, on a clock that the caller moves, and keeps nothing on disk. It serves policy
// tests and replay. It is not safe for concurrent use.
type Memory struct {
	router *Router
	store  memoryStore
}

// An Outcome is what routing one event did.
type Outcome struct {
	Channel    wasmabi.Channel
	NowMS      int64
	Timer      *wasmabi.Timer // set when the event was a timer
	Reason     string
	Fault      error // when set, the event was parked and nothing changed
	Spawned    []routestore.Conversation
	Deliveries []Delivery
	Stopped    []Stopped
	Replies    []string
	Starts     map[int64]routestore.Start // by ID, for those of Spawned that start from other conversations
	Controls   []Control
}

// A Control is an abort or an undo. Its conversation is zero if its key was not bound.
type Control struct {
	Conversation routestore.Conversation
	Action       wasmabi.Action
}

// A Delivery is an event's arrival in a conversation.
type Delivery struct {
	Conversation routestore.Conversation
	Key          string // of the binding
	Wake         bool
	Text         string // the policy's, or else the message's
	Thread       string
}

// Stopped is the end of a conversation.
type Stopped struct {
	Conversation  routestore.Conversation
	ClosingPrompt string
}

// A DueTimer is an armed timer of a [Memory].
type DueTimer struct {
	Channel wasmabi.Channel
	wasmabi.ArmedTimer
	DueMS int64
}

// NewMemory returns a Memory with no channels.
func NewMemory(policy Policy) *Memory {
	m := &Memory{store: newMemoryStore()}
	m.router = New(&m.store, policy, Options{})
	m.router.paused = false // it is driven from here, and never told of a queue
	return m
}

// SetPolicy swaps the policy. Bindings, state and timers stay.
func (m *Memory) SetPolicy(policy Policy) { m.router.SetPolicy(policy) }

// SetData replaces the outside data.
func (m *Memory) SetData(json string) { m.store.data.JSON = json }

// ClearState drops every channel's state and timers, as a live host does for a policy of another name.
func (m *Memory) ClearState() {
	for _, c := range m.store.channels {
		c.state, c.timers = nil, nil
	}
}

// Route routes an event with the time and seed that it has. It fires no timers: see [Memory.PopTimer]. A timer that is
// not armed has an empty outcome.
func (m *Memory) Route(ctx context.Context, channel wasmabi.Channel, event routestore.Event) (Outcome, error) {
	queue := m.store.enqueue(channel, event)
	_, err := m.router.routeBatch(ctx, queue)
	return m.store.outcome, err
}

// Follow is [Memory.Route] with a decision that was made before, in place of the policy's. Whatever limits and agents
// there were then, it takes the decision to have met them. A nil decision is a fault.
func (m *Memory) Follow(ctx context.Context, channel wasmabi.Channel, event routestore.Event, decision *wasmabi.Decision) (Outcome, error) {
	defer m.router.policy.Store(m.router.policy.Load())
	m.SetPolicy(recording{decision}.policy())
	return m.Route(ctx, channel, event)
}

// PopTimer returns the earliest timer that is due by a time, once. It stays armed until its firing is routed.
func (m *Memory) PopTimer(byMS int64) (DueTimer, bool) {
	for due := &m.store.due; len(*due) > 0 && (*due)[0].DueMS <= byMS; {
		t := heap.Pop(due).(dueTimer)
		if m.store.current(t) {
			t.DueMS = max(t.DueMS, t.channel.nowMS)
			return t.DueTimer, true
		}
	}
	return DueTimer{}, false
}

// Armed returns the time for which a channel's timer is set, or 0.
func (m *Memory) Armed(channel wasmabi.Channel, name string) (atMS int64) {
	timers := m.store.channel(channel).timers
	if i, armed := findTimer(timers, name); armed {
		return timers[i].AtMS
	}
	return 0
}
