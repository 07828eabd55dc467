// Package trace holds the events that a runtime reports as it works. An event about stored state is reported once that
// state is on disk, and in the order of the commits.
package trace

import (
	"time"

	"github.com/ganglion-rt/ganglion/runtime/model"
)

// Kind says what an [Event] reports. More kinds may be added.
type Kind string

// The runtime, its servers and its modules.
const (
	StateChanged     Kind = "state_changed" // Outcome is the new state
	Reloaded         Kind = "reloaded"
	ServerConnected  Kind = "server_connected"
	ServerDropped    Kind = "server_dropped"  // it will be tried again
	ServerClosed     Kind = "server_closed"   // for good
	ServerRecycled   Kind = "server_recycled" // after a failed accounting
	ToolsChanged     Kind = "tools_changed"
	ManifestChanged  Kind = "manifest_changed" // Reason lists what that meant for the grant
	AccountingFailed Kind = "accounting_failed"
	ModuleStarted    Kind = "module_started"
	ModuleStopped    Kind = "module_stopped" // Reason is the module's stop reason
	ModuleFailed     Kind = "module_failed"  // a hook failed
)

// The way of a message.
const (
	Admitted Kind = "admitted"
	// Routed reports a decision that delivers or replies. Outcome sums it up, and Reason is the policy's.
	Routed Kind = "routed"
	// Unrouted reports a message that reached no agent.
	Unrouted            Kind = "unrouted"
	PolicyFaulted       Kind = "policy_faulted" // one try; the second parks the event
	ConversationSpawned Kind = "conversation_spawned"
	ConversationStopped Kind = "conversation_stopped"
	SpawnFailed         Kind = "spawn_failed" // one try; the last parks the event
	WakeDelayed         Kind = "wake_delayed" // Reason names the gate's rule
	WakeRefused         Kind = "wake_refused"
	TurnStarted         Kind = "turn_started"
	// TurnText carries a piece of an answer as the model writes it. Only the delivered reply is authoritative.
	TurnText       Kind = "turn_text"
	ModelAnswered  Kind = "model_answered" // with Usage and Duration
	ModelFailed    Kind = "model_failed"   // with Error and Duration
	ToolCalled     Kind = "tool_called"    // with Tool, Duration, and Error if it failed
	Compacted      Kind = "compacted"
	TurnDelayed    Kind = "turn_delayed" // it waits for its provider or the budget, for about Duration
	TurnWarning    Kind = "turn_warning" // Reason says what went wrong, such as an answer with no text
	TurnEnded      Kind = "turn_ended"   // Outcome is replied, silent, aborted or parked
	ReplyDelivered Kind = "reply_delivered"
	Parked         Kind = "parked" // Outcome is event, input or reply
	Forgotten      Kind = "forgotten"
)

// What people take back.
const (
	Moved      Kind = "moved"       // Outcome is undo, redo, checkout or hide, and Reason says who asked
	MarkFailed Kind = "mark_failed" // an awareness mark was given up; Outcome is failed, or unknown if it may still land
)

// Who is let in. Each names the author.
const (
	StrangerWaits Kind = "stranger_waits" // they have been sent a pairing code; Reason has the command that lets them in
	Paired        Kind = "paired"         // Outcome is admin, or empty
	Unpaired      Kind = "unpaired"
)

// A call that needs approval. Each has its Approval and Tool, and its state as Outcome.
const (
	ApprovalRequested Kind = "approval_requested"
	ApprovalSettled   Kind = "approval_settled" // it has been approved, or has reached a final state
)

// OutcomeHeld is the Outcome of an [Unrouted] message that is a stranger's, which no policy has seen.
const OutcomeHeld = "held"

// Kinds lists every kind of event.
func Kinds() []Kind {
	return []Kind{
		StateChanged, Reloaded, ServerConnected, ServerDropped, ServerClosed, ServerRecycled, ToolsChanged,
		ManifestChanged, AccountingFailed, ModuleStarted, ModuleStopped, ModuleFailed, Admitted, Routed, Unrouted,
		PolicyFaulted, ConversationSpawned, ConversationStopped, SpawnFailed, WakeDelayed, WakeRefused, TurnStarted,
		TurnText, ModelAnswered, ModelFailed, ToolCalled, Compacted, TurnDelayed, TurnWarning, TurnEnded, ReplyDelivered,
		Parked, Forgotten, Moved, MarkFailed, StrangerWaits, Paired, Unpaired,
		ApprovalRequested, ApprovalSettled,
	}
}

// An Event is something that happened. Fields that do not apply to its kind are zero. Its strings may come from a
// channel, a server or a guest, so treat them as untrusted text.
type Event struct {
	Kind         Kind          `json:"kind"`
	Time         time.Time     `json:"time"`
	Server       string        `json:"server,omitempty"`
	Channel      string        `json:"channel,omitempty"`
	Thread       string        `json:"thread,omitempty"`
	MessageID    string        `json:"message_id,omitempty"`
	AuthorID     string        `json:"author_id,omitempty"`
	AuthorName   string        `json:"author_name,omitempty"`
	Timer        string        `json:"timer,omitempty"`    // the policy's timer, when that is what was routed
	Handover     string        `json:"handover,omitempty"` // the agent that was asked for, when a handover is what was routed
	Module       string        `json:"module,omitempty"`
	Conversation int64         `json:"conversation,omitempty"`
	Agent        string        `json:"agent,omitempty"`
	Turn         int64         `json:"turn,omitempty"`
	Tool         string        `json:"tool,omitempty"`
	Approval     string        `json:"approval,omitempty"` // its id
	Text         string        `json:"text,omitempty"`
	Outcome      string        `json:"outcome,omitempty"`
	Reason       string        `json:"reason,omitempty"`
	Error        string        `json:"error,omitempty"`
	Usage        model.Usage   `json:"usage,omitzero"`
	Duration     time.Duration `json:"duration_ns,omitempty"`
}
