package router

import (
	"container/heap"
	"context"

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
	Spawned    []Conversation
	Deliveries []Delivery
	Stopped    []Stopped
	Replies    []string
}

// A Delivery is an event's arrival in a conversation.
type Delivery struct {
	Conversation Conversation
	Key          string // of the binding
	Wake         bool
	Text         string // the policy's, or else the message's
	Thread       string
}

// Stopped is the end of a conversation.
type Stopped struct {
	Conversation  Conversation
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

// SetPolicy swaps the policy. As in a live host, bindings always stay, and state and timers only if keep is set.
func (m *Memory) SetPolicy(policy Policy, keep bool) {
	m.router.SetPolicy(policy)
	if !keep {
		for _, c := range m.store.channels {
			c.state, c.timers = nil, nil
		}
	}
}

// Send routes a message at a time. It fires no timers: see [Memory.Advance].
func (m *Memory) Send(ctx context.Context, nowMS int64, channel wasmabi.Channel, message wasmabi.Message) (Outcome, error) {
	if message.AcceptedMS == 0 {
		message.AcceptedMS = nowMS
	}
	return m.Route(ctx, channel, Event{NowMS: nowMS, Seed: m.seed(), Message: &message})
}

// Advance fires, in order, each timer that is due by a time, including those that the firings set.
func (m *Memory) Advance(ctx context.Context, toMS int64) ([]Outcome, error) {
	var outcomes []Outcome
	for t, due := m.PopTimer(toMS); due; t, due = m.PopTimer(toMS) {
		outcome, err := m.Route(ctx, t.Channel, Event{NowMS: t.DueMS, Seed: m.seed(), Timer: &wasmabi.Timer{Name: t.Name}})
		if err != nil {
			return outcomes, err
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes, nil
}

// Route routes an event with the time and seed that it has. A timer that is not armed has an empty outcome.
func (m *Memory) Route(ctx context.Context, channel wasmabi.Channel, event Event) (Outcome, error) {
	queue := m.store.enqueue(channel, event)
	_, err := m.router.routeBatch(ctx, queue)
	return m.store.outcome, err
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

// seed is fixed by the number of events so far, so that a test gives the same decisions each time.
func (m *Memory) seed() uint64 { return Seed(0, m.store.events+1) }

// Seed spreads an event's ID into the randomness that its policy is given. It is the SplitMix64 function.
func Seed(salt uint64, event int64) uint64 {
	z := salt + uint64(event)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
