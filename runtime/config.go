package runtime

import (
	"context"
	"encoding/json"
	"time"

	"go.opentelemetry.io/otel/trace"
	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// Config says what a runtime is made of. It needs one agent, and Dir or Cluster; every other zero value works. It
// owns no resources, and must not be changed once it has been handed over.
type Config struct {
	Dir          string // the data directory, which is created if need be
	Agents       []Agent
	DefaultAgent string // optional with one agent
	Servers      []mcpl.Server
	People       People
	Policy       Policy
	Modules      []Module
	Schedules    []Schedule
	Webhooks     []Webhook
	Gate         gate.Config
	Limits       Limits
	Engine       sandbox.Engine // nil means wazero

	// CacheDir holds the guests' compiled code, and must be writable by this user alone. Empty means "ganglion" in the
	// user's cache directory, and "off" none, which makes each start compile.
	CacheDir string
	// Retention is how long finished messages and conversations are kept. 0 keeps everything.
	Retention time.Duration
	// Timezone is the one in which models are told the time. Nil means the machine's.
	Timezone *time.Location
	// Models gives agents' models their names and prices. One that is not here goes by its id, and has no price.
	Models []NamedModel
	// Secrets are kept out of tool results, posts and logs. So are those in the settings of models, servers and guests,
	// which need not be listed.
	Secrets []string
	// ApproveTool, when set, is asked before each tool call. An error vetoes the call, and the model is told its text.
	// It holds a worker while it decides, so to ask a person it returns [ErrAwaitApproval].
	ApproveTool func(context.Context, ToolCall) error

	// Cluster, from package postgres, puts the data in a database that several runtimes share. Dir is then optional, and
	// holds only what is this node's own, such as logins. A reload cannot change either.
	Cluster Cluster

	// A reload changes none of these.
	Logger  *zap.Logger // nil means silence
	Version string      // the program's version, as servers are told it
	// TracerProvider is given spans for routing, turns, models, tools and delivery. They hold no content. Nil means
	// none, and not the global provider. The program flushes it after the stop.
	TracerProvider trace.TracerProvider
}

// An Agent is a template for conversations.
type Agent struct {
	Name  string
	Model model.Model
	// Fallback are the models that answer, in this order, while Model is down.
	Fallback []model.Model
	System   string
	// SystemFunc gives a turn's system prompt, which follows System. [TurnFrom] tells it whose turn that is. It is called
	// before a turn's first request, and again after a wait or a restart. If it fails, panics or outlasts
	// [Limits].HookTimeout, the turn's messages are parked for [Runtime.Retry].
	SystemFunc func(context.Context) (string, error)
	Tools      []Tool

	// EnabledTools and DisabledTools filter every tool by patterns on its name, such as "files--read_*". A nil
	// EnabledTools lets everything in, and an empty one nothing but skip_reply and read_more, which need not be enabled.
	// DisabledTools wins.
	EnabledTools  []string
	DisabledTools []string
	// Home is where the text of the trunk's turns is posted. Without one it is posted nowhere.
	Home Channel
	// ShareTrunk holds patterns, as "SERVER/CHANNEL", of the channels whose conversations start from the trunk's context.
	// Nil means Home alone.
	ShareTrunk []string
	// Reach holds patterns, as "SERVER/CHANNEL", of the channels that a fork may list, open, close and post to besides
	// its own. The trunk reaches all.
	Reach []string
	// Handover names the agents that it may ask to take a conversation over, with the tool handover. The policy decides.
	Handover []string
	// RefusalNotice, when set, is posted to the channel when a message is parked because the provider refuses it.
	RefusalNotice string
	// TroubleNotice, when set, is posted once to a person whose message is parked, meets a spent budget, gets no usable
	// answer, or has waited 30 s for the model's provider.
	TroubleNotice string

	// NoSteer leaves to the next turn what a turn's author writes meanwhile. Otherwise that joins the turn before its next
	// request, and the calls that have not started are not run.
	NoSteer bool

	// A call waits for a person's approval if a pattern of ApproveTools matches its tool's name, or if ApproveDestructive
	// is set and the tool is marked as destructive.
	ApproveTools       []string
	ApproveDestructive bool
	// ApprovalChannel is where such calls are put to admins. Without one they are shown only where an admin has asked.
	ApprovalChannel Channel
	ApprovalTimeout time.Duration // 0 means 8 h

	MaxToolRounds int           // in one turn; 0 means 25
	ToolTimeout   time.Duration // for one call; 0 means 5 min
	MaxUnread     int           // the most messages that a turn reads besides those that woke it; 0 means 50
}

// A NamedModel is a model with the name that [Status] shows.
type NamedModel struct {
	Name  string
	Model model.Model // is found by ==, so it is best a pointer
	Price *Price      // may be nil
}

// A Price is for a million tokens of each kind, in any one currency. A kind that is left at 0 is free.
type Price struct{ Input, Output, CacheRead, CacheWrite float64 }

// A Channel is a place on a server.
type Channel = modules.Channel

// A Policy is the guest that routes events. The zero Policy is the bundled one with its default settings.
type Policy struct {
	// Source is the guest. With nothing set but Config, it is the bundled policy.
	Source sandbox.Source
	Limits sandbox.Limits
	// Data is the policy's outside data: JSON of at most 256 KiB. It is put in force at the start, and by a reload that
	// changes it. See [Runtime.SetPolicyData].
	Data []byte
}

// A Module is a named extension: either a Go value or a guest. The name owns its state and timers.
type Module struct {
	Name string
	// Go is kept by a reload that brings an equal value, so it is best a pointer.
	Go   modules.Module
	Wasm *modules.Wasm
}

// Limits bound the runtime's own work.
type Limits struct {
	Turns       int           // turns at once; 0 means 16
	Backlog     int           // a server's unrouted events, past which admission waits; 0 means 10,000
	HookTimeout time.Duration // for a module's start, stop or hook, or a reply handler; 0 means 30 s
}

// A ToolCall is a call that a model wants to make.
type ToolCall struct {
	Turn  Turn
	Name  string // SERVER--TOOL, MODULE--TOOL, or the name of a Go or built-in tool; never an alias
	Input json.RawMessage
}

// A Turn says on whose behalf a tool runs.
type Turn = modules.Turn

// A Tool is a function that a model can call. [Func] makes one from a typed function.
type Tool = modules.Tool
