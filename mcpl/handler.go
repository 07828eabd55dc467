package mcpl

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
)

// A Handler is the host behind a [Registry]. Its methods are called with no lock held, and at once for different
// servers.
type Handler interface {
	// Admit stores events, which are authorised and in the order of their arrival, and returns a receipt for each. The
	// server is answered only after it returns; an error gives it a retryable one. It may block to slow a server down.
	// Calls for one server never overlap.
	Admit(ctx context.Context, server string, events []Event) ([]Receipt, error)
	// WantOpen says which of the channels that a server has just registered should be opened.
	WantOpen(ctx context.Context, server string, channels []string) ([]string, error)
	// Infer answers an authorised inference/request.
	Infer(ctx context.Context, server string, req InferenceRequest) (InferenceResult, error)
	// Model describes the model that Infer would use.
	Model() ModelInfo
	// LoadState returns what SaveState last stored under a server and feature set, or nil.
	LoadState(ctx context.Context, server, featureSet string) ([]byte, error)
	// SaveState stores a feature set's checkpoints, in a form that only this package reads. A server's use of its
	// inference budget is kept the same way, under a name that no feature set may have.
	SaveState(ctx context.Context, server, featureSet string, state []byte) error
	// Changed reports a change in a server. It must return promptly, without waiting on the registry for that
	// server. [Connected] is reported before any of that connection's data is admitted.
	Changed(Change)
}

// ErrBusy, from a [Handler], tells the server to try again later.
var ErrBusy = errors.New("the host is not taking this now; try again")

// ChannelKind says what sort of place a [Channel] is.
type ChannelKind string

// The kinds of channel.
const (
	KindNone    ChannelKind = ""
	KindDM      ChannelKind = "dm"
	KindGroupDM ChannelKind = "group_dm"
	KindChannel ChannelKind = "channel" // also whatever cannot be told
)

// A Channel is a place on a server. The zero Channel is none.
type Channel struct {
	ID       string
	Kind     ChannelKind
	Label    string
	Platform string
}

// Lane says by which method an [Event] came.
type Lane string

// The lanes.
const (
	LaneIncoming Lane = "incoming" // channels/incoming
	LanePush     Lane = "push"     // push/event
)

// An Event is a channel message or a push, with every server's dialect taken out.
type Event struct {
	Lane Lane
	// ID is the server's messageId when there is one, or else its eventId. It is unique at most within a channel, and
	// may be empty.
	ID string
	// EventID is the server's eventId, when it gave one.
	EventID string
	// Variant tells apart different events that share an ID, such as two edits of a message. Events of one server and
	// channel with the same ID and Variant are retries of each other, by whichever lane they came.
	Variant string
	Channel Channel
	// Unroutable, when set, says why the event is to be stored and accepted but given to no one.
	Unroutable string
	Thread     string
	AuthorID   string
	AuthorName string
	Time       time.Time // the server's own; zero when it gave none
	Content    []content.Block
	Tags       []string        // expanded and sorted
	Metadata   json.RawMessage // the message's metadata or the push's origin: an object, or empty
	FeatureSet string
	Coalesce   *Coalesce
}

// ExpandTags returns tags as an [Event] has them: with what the core tags imply, sorted, and without repeats.
func ExpandTags(tags []string) []string { return dialect.Expand(slices.Clone(tags)) }

// Coalesce marks an [Event] as one version of a subject that later events may replace.
type Coalesce struct {
	// Subject is equal for two events of a server exactly when they are versions of one thing.
	Subject   string
	Key       string // the server's own name for the subject, as push/render wants it
	ChannelID string // the channel that the server scoped the subject to, if any
	Initial   bool
	Deferred  bool // Content is a fallback; the real content comes from [Registry.Render]
	Retract   bool
	Data      json.RawMessage
}

// A Receipt says what became of an admitted [Event].
type Receipt struct {
	Duplicate bool
	// Outcome is set for a coalesced event. A retry has the outcome of its first try.
	Outcome      Outcome
	PriorEventID string
}

// Outcome says what a coalesced event did to its subject.
type Outcome string

// The outcomes.
const (
	OutcomeFirst     Outcome = "first"
	OutcomeReplaced  Outcome = "replaced"
	OutcomeAppended  Outcome = "appended"
	OutcomeRetracted Outcome = "retracted"
	OutcomeNoted     Outcome = "noted"
	OutcomeConsumed  Outcome = "consumed"
)

// An InferenceRequest is a server's wish to use the host's model.
type InferenceRequest struct {
	FeatureSet string
	System     string
	Messages   []InferenceMessage
	MaxTokens  int          // 0 leaves it to the host
	OnText     func(string) // set when the server asked for a stream
}

// An InferenceMessage is one message of an [InferenceRequest].
type InferenceMessage struct {
	Assistant bool
	Content   []content.Block
}

// An InferenceResult answers an [InferenceRequest].
type InferenceResult struct {
	Text         string
	Model        string
	Truncated    bool // it ended at the token limit
	InputTokens  int
	OutputTokens int
}

// ModelInfo describes a model to a server.
type ModelInfo struct {
	ID            string
	Vendor        string
	ContextTokens int
}

// ChangeKind says what a [Change] is.
type ChangeKind string

// The kinds of change.
const (
	Connected    ChangeKind = "connected"     // the policy exchange is over
	Dropped      ChangeKind = "dropped"       // a connection or an attempt ended, and another will follow
	Closed       ChangeKind = "closed"        // closed for good
	ToolsChanged ChangeKind = "tools_changed" // after the first list of a connection
	// ManifestChanged is reported once for each change to what the server says about itself.
	ManifestChanged ChangeKind = "manifest_changed"
)

// A Change is something that happened to a server.
type Change struct {
	Server string
	Kind   ChangeKind
	Err    error // why it dropped or closed, unless it was asked to
	// Impacts say what a changed manifest meant for the grant.
	Impacts []Impact
}

// An Impact is one consequence of a changed manifest, in MCPL's words.
type Impact struct {
	// Kind is capability-revoked, capability-expansion-pending, feature-degraded or feature-restored.
	Kind string `json:"kind"`
	// Subject is the capability's path or the feature set's name.
	Subject string `json:"subject"`
	// Disposition is applied, informational, or decision-needed when only the operator can grant it.
	Disposition string `json:"disposition"`
}
