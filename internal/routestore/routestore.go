// Package routestore is the contract between the router and what stores its work: the queues, bindings and
// conversations that a decision reads and changes. The runtime's store implements it, and so does the router in memory.
package routestore

import (
	"context"
	"errors"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A Store holds the queues, and everything that a decision reads or changes.
type Store interface {
	// Next returns a queue's view and up to limit of its first events, as they stand at one moment.
	Next(ctx context.Context, queue Queue, limit int) (View, []Event, error)
	// Live reports whether a shared or trunk conversation exists and has not been stopped.
	Live(ctx context.Context, id Identity) (bool, error)
	// Commit applies a change as one transaction. It fails with [ErrConflict] when the change's view is out of date, or
	// its policy is no longer in force.
	Commit(ctx context.Context, change Change) error
}

// A Change is a run of one channel's decisions.
type Change struct {
	View   *View // on which they were made
	Epoch  int64 // of the policy that made them
	Events int   // how many it finishes
	// Apply writes them. It may be called again, if its transaction was rolled back.
	Apply func(Tx) error
}

// A Tx changes one channel and its conversations. It keeps its first failure for [Store.Commit] to return.
type Tx interface {
	// Bindings returns the channel's bindings as they stand now, ordered by key.
	Bindings() []Binding
	// Latest returns the newest generation of a conversation, or the zero Conversation.
	Latest(id Identity) (c Conversation, live bool)
	// Create stores a new conversation and returns its ID.
	Create(cause *Event, c Conversation, start Start) int64
	Bind(key string, c Conversation)
	Deliver(event *Event, c Conversation, action *wasmabi.Action)
	// Stop unbinds a conversation from every channel.
	Stop(cause *Event, c Conversation, closingPrompt string)
	Reply(event *Event, text string)
	// Control applies an abort or an undo. c is zero if its key is not bound.
	Control(event *Event, c Conversation, action *wasmabi.Action)
	// SetTimer arms a timer, which the policy sees as atMS and which fires at dueMS. An atMS of 0 cancels it.
	SetTimer(name string, atMS, dueMS int64)
	SetState(state []byte)
	// Finish takes an event off the queue, and records its decision if it has one. With a fault the event is parked,
	// and none of the decision was applied. With neither, it was a timer that had been replaced or cancelled.
	Finish(event *Event, decision *wasmabi.Decision, fault error)
}

// A Start is what a new conversation begins with.
type Start struct {
	Blank    bool         // not the trunk's context
	From     Conversation // whose context it has in place of the trunk's, unless zero
	NoteFrom Conversation // a stopped one, whose closing note it has, unless zero
	Seed     []byte
}

// ErrConflict means that a decision was made on a view that no longer stands. The policy is asked again.
var ErrConflict = errors.New("the channel changed while its policy decided")

// A Queue names the events of one channel. Its value means something only to the [Store].
type Queue int64

// A View is a channel as its policy sees it.
type View struct {
	Queue    Queue
	Version  int64 // the store's own; it changes when something other than routing changes the channel
	Channel  wasmabi.Channel
	Bindings []Binding // ordered by key
	State    []byte
	Timers   []Timer // ordered by name
	Data     Data
	More     bool // the queue may hold events behind those returned with the view
}

// Data is a version of the outside data.
type Data struct {
	Version int64 // the store's own
	JSON    string
}

// An Event waits in a queue. Exactly one of Message and Timer is set.
type Event struct {
	ID      int64
	NowMS   int64
	Seed    uint64
	Message *wasmabi.Message
	Timer   *wasmabi.Timer
	Trace   string // its stored trace context, which no policy sees

	Handover *wasmabi.Handover // set beside Message
	Lapsed   bool              // the conversation that asked for the handover has been stopped or has moved on
}

// EventSeed spreads an event's ID into the randomness that its policy is given. It is the SplitMix64 function.
func EventSeed(salt uint64, event int64) uint64 {
	z := salt + uint64(event)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// A Timer stays armed, as far as the policy can tell, until the event of its firing is routed. So a message ahead of
// that event can still replace or cancel it.
type Timer struct {
	wasmabi.ArmedTimer
	Fired int64 // the ID of that event, or 0
}

// An Identity is what a spawn asks for. A channel's own conversation is told apart by its channel and key, a shared one
// by its agent and key, and a trunk by its agent.
type Identity struct {
	Scope wasmabi.Scope
	Agent string
	Key   string // empty for a trunk
}

// A Conversation is one generation of an [Identity].
type Conversation struct {
	ID int64
	Identity
	Generation uint32 // from 1
	HandedOver bool
}

// A Binding points a key at a live conversation.
type Binding struct {
	Key            string
	Conversation   Conversation
	LastDeliveryMS int64
	LastWakeMS     int64
	Deliveries     int64 // how many it has had, from any channel
}
