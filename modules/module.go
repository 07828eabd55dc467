// Package modules defines what extends a runtime: a [Module] adds tools, context and events. A module is a Go value, or
// a WebAssembly guest that a [Wasm] describes.
//
// The runtime starts a module with a [Host], and the module answers with its [Hooks]. So no hook can run before the
// start has succeeded, and the runtime lets them finish before it stops the module.
package modules

import (
	"context"
	"encoding/json"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// A Module extends a runtime. One whose Start succeeds is stopped exactly once; any other is never stopped.
//
// When a reload replaces a module, the successor starts while no hook of the old one runs, and the old one is stopped
// after that. If the successor fails to start, the old one goes on.
type Module interface {
	// Start readies the module. Its context bounds the start only; host is valid until Stop returns.
	Start(ctx context.Context, host Host) (Hooks, error)
	Stop(ctx context.Context, reason StopReason) error
}

// StopReason tells a module why it is stopped.
type StopReason string

// The reasons to stop.
const (
	StopShutdown StopReason = "shutdown" // the runtime is stopping; state and timers are kept
	StopReplaced StopReason = "replaced" // a successor has its state and timers
	StopRemoved  StopReason = "removed"  // its timers and servers end with it; its state is kept
)

// Hooks are what a module offers. Each is optional, may be called concurrently, and runs with no lock held, under a
// deadline. A hook that calls back into the runtime passes on the context that it was given.
type Hooks struct {
	// Tools are shown to the model as MODULE--TOOL.
	Tools []Tool
	// Seed returns what a new conversation should know from the start. An error fails the spawn, which is tried again
	// and then parked, so Seed may be called more than once for a conversation.
	Seed func(context.Context, Spawn) ([]content.Block, error)
	// BeforeTurn returns context for one turn, which is not kept in the history. An error is logged and the turn goes on.
	BeforeTurn func(context.Context, Turn) ([]content.Block, error)
	// Observe is told what happened, in order, one call at a time. A module that falls far behind misses some.
	Observe func(context.Context, Observation) error
	// Timer is called when a timer is due, and again later for as long as it fails. A crash can repeat a call, unless
	// the call cancels or sets the timer in the same [Change] as its other effects.
	Timer func(context.Context, Timer) error
	// Account reconciles the module's own records after a server connects or changes its tools, and after a resume.
	// Nothing is routed until it succeeds.
	Account func(context.Context) error
}

// A Tool is a function that a model can call.
type Tool struct {
	content.Tool
	// Run is given the model's arguments as a JSON object. The model is told of an error as a failed result.
	Run func(ctx context.Context, turn Turn, input json.RawMessage) (content.Result, error)
}

// A Channel is a place on a server. The zero Channel is none.
type Channel struct {
	Server string
	ID     string
}

// A Place is where a message came from, and so where its answer goes.
type Place struct {
	Channel Channel
	Thread  string
}

// A Message is what was said, and by whom.
type Message struct {
	ID         string
	Place      Place
	AuthorID   string
	AuthorName string
	Text       string
	// Metadata is what the program sent with the message, and must not be changed. A server's message has none, nor has
	// an [Observation].
	Metadata map[string]string
}

// A Turn says on whose behalf a hook or a tool runs.
type Turn struct {
	Conversation int64 // 0 in a one-shot run
	Agent        string
	// Message is the last one that woke the turn. Its place is zero when it came from no channel.
	Message Message
}

// A Spawn is a conversation about to begin.
type Spawn struct {
	Agent   string
	Key     string
	Trunk   bool
	Message Message // what caused it; only the channel is set when a timer did
}

// ObservationKind says what an [Observation] is of.
type ObservationKind string

// The kinds of observation. More may be added.
const (
	ObservedMessage ObservationKind = "message" // a message was routed, whether or not it reached an agent
	ObservedReply   ObservationKind = "reply"   // a reply was delivered
	ObservedSpawn   ObservationKind = "spawn"
	ObservedStop    ObservationKind = "stop"
)

// An Observation is something that happened. A module is not shown the events that modules emit, so that two of them
// cannot feed each other.
type Observation struct {
	Kind         ObservationKind
	Time         time.Time
	Conversation int64 // 0 for a message
	Message      Message
}
