package router

import (
	"container/heap"
	"context"
	"slices"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A memoryStore is the [routestore.Store] and the [routestore.Tx] of a [Memory]. It holds one event at a time, so nothing can conflict.
type memoryStore struct {
	channels      map[[2]string]*memoryChannel // by server and id
	latest        map[memoryIdentity]*memoryConversation
	due           timerHeap
	events        int64
	conversations int64
	timers        int64
	data          routestore.Data

	at      *memoryChannel // where event is
	event   routestore.Event
	outcome Outcome
}

type memoryChannel struct {
	channel  wasmabi.Channel
	nowMS    int64
	state    []byte
	timers   []routestore.Timer
	armings  map[string]int64 // the serial of each timer's latest arming
	bindings map[string]*memoryConversation
}

type memoryConversation struct {
	routestore.Binding // with no key
	live               bool
}

type memoryIdentity struct {
	routestore.Identity
	channel *memoryChannel
}

func newMemoryStore() memoryStore {
	return memoryStore{channels: map[[2]string]*memoryChannel{}, latest: map[memoryIdentity]*memoryConversation{}}
}

func (s *memoryStore) channel(c wasmabi.Channel) *memoryChannel {
	key := [2]string{c.Server, c.ID}
	if s.channels[key] == nil {
		s.channels[key] = &memoryChannel{channel: c, armings: map[string]int64{}, bindings: map[string]*memoryConversation{}}
	}
	return s.channels[key]
}

func (s *memoryStore) enqueue(channel wasmabi.Channel, event routestore.Event) routestore.Queue {
	s.at = s.channel(channel)
	s.at.channel = channel
	s.at.nowMS = max(s.at.nowMS, event.NowMS)
	s.events++
	event.ID, event.NowMS = s.events, s.at.nowMS
	if event.Timer != nil {
		if i, armed := findTimer(s.at.timers, event.Timer.Name); armed {
			s.at.timers[i].Fired = event.ID
		}
	}
	s.event, s.outcome = event, Outcome{Channel: channel, NowMS: event.NowMS, Timer: event.Timer}
	return 0
}

func (s *memoryStore) identify(id routestore.Identity) memoryIdentity {
	if id.Scope == wasmabi.ScopeChannel {
		return memoryIdentity{routestore.Identity{Key: id.Key}, s.at}
	}
	return memoryIdentity{Identity: id}
}

func (s *memoryStore) Next(context.Context, routestore.Queue, int) (routestore.View, []routestore.Event, error) {
	view := routestore.View{Channel: s.at.channel, Bindings: s.Bindings(), State: s.at.state, Timers: slices.Clone(s.at.timers), Data: s.data}
	return view, []routestore.Event{s.event}, nil
}

func (s *memoryStore) Live(_ context.Context, id routestore.Identity) (bool, error) {
	_, live := s.Latest(id)
	return live, nil
}

func (s *memoryStore) Commit(_ context.Context, change routestore.Change) error {
	return change.Apply(s)
}

func (s *memoryStore) Bindings() []routestore.Binding {
	var bindings []routestore.Binding
	for key, c := range s.at.bindings {
		if !c.live {
			delete(s.at.bindings, key)
			continue
		}
		b := c.Binding
		b.Key = key
		at, _ := findBinding(bindings, key)
		bindings = slices.Insert(bindings, at, b)
	}
	return bindings
}

func (s *memoryStore) Latest(id routestore.Identity) (routestore.Conversation, bool) {
	if c := s.latest[s.identify(id)]; c != nil {
		return c.Conversation, c.live
	}
	return routestore.Conversation{}, false
}

func (s *memoryStore) Create(cause *routestore.Event, c routestore.Conversation, start routestore.Start) int64 {
	s.conversations++
	c.ID = s.conversations
	binding := routestore.Binding{Conversation: c, LastDeliveryMS: cause.NowMS, LastWakeMS: cause.NowMS}
	s.latest[s.identify(c.Identity)] = &memoryConversation{Binding: binding, live: true}
	s.outcome.Spawned = append(s.outcome.Spawned, c)
	if start.From.ID != 0 || start.NoteFrom.ID != 0 {
		if s.outcome.Starts == nil {
			s.outcome.Starts = map[int64]routestore.Start{}
		}
		s.outcome.Starts[c.ID] = start
	}
	return c.ID
}

func (s *memoryStore) Bind(key string, c routestore.Conversation) {
	s.at.bindings[key] = s.latest[s.identify(c.Identity)]
}

func (s *memoryStore) Deliver(event *routestore.Event, c routestore.Conversation, a *wasmabi.Action) {
	countDelivery(&s.latest[s.identify(c.Identity)].Binding, event.NowMS, a.Wake)
	d := Delivery{Conversation: c, Key: a.Key, Wake: a.Wake, Text: a.Text, Thread: a.Thread}
	if event.Message != nil {
		d.Thread = event.Message.Thread
		if !a.HasText {
			d.Text = event.Message.Text
		}
	}
	s.outcome.Deliveries = append(s.outcome.Deliveries, d)
}

func (s *memoryStore) Stop(_ *routestore.Event, c routestore.Conversation, closingPrompt string) {
	s.latest[s.identify(c.Identity)].live = false
	s.outcome.Stopped = append(s.outcome.Stopped, Stopped{c, closingPrompt})
}

func (s *memoryStore) Reply(_ *routestore.Event, text string) {
	s.outcome.Replies = append(s.outcome.Replies, text)
}

func (s *memoryStore) Control(_ *routestore.Event, c routestore.Conversation, a *wasmabi.Action) {
	s.outcome.Controls = append(s.outcome.Controls, Control{c, *a})
}

func (s *memoryStore) SetTimer(name string, atMS, dueMS int64) {
	s.at.timers = setTimer(s.at.timers, name, atMS)
	delete(s.at.armings, name)
	if atMS != 0 {
		s.timers++
		s.at.armings[name] = s.timers
		timer := DueTimer{s.at.channel, wasmabi.ArmedTimer{Name: name, AtMS: atMS}, dueMS}
		heap.Push(&s.due, dueTimer{timer, s.at, s.timers})
	}
}

// current reports whether an arming has not been replaced or cancelled.
func (s *memoryStore) current(t dueTimer) bool {
	_, armed := findTimer(t.channel.timers, t.Name)
	return armed && t.channel.armings[t.Name] == t.serial
}

func (s *memoryStore) SetState(state []byte) { s.at.state = state }

func (s *memoryStore) Finish(_ *routestore.Event, d *wasmabi.Decision, fault error) {
	s.outcome.Fault = fault
	if d != nil {
		s.outcome.Reason = d.Reason
	}
}

type dueTimer struct {
	DueTimer
	channel *memoryChannel
	serial  int64
}

// A timerHeap orders armings by when they are due, and then by when they were made.
type timerHeap []dueTimer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	return h[i].DueMS < h[j].DueMS || h[i].DueMS == h[j].DueMS && h[i].serial < h[j].serial
}

func (h timerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }

func (h *timerHeap) Push(t any) { *h = append(*h, t.(dueTimer)) }

func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
