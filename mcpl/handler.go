package mcpl

import (
	"context"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// A Handler is the host behind a [Registry]. Its methods are called with no lock held, and concurrently. Embed
// [BaseHandler] to write only those that you need.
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
	ToolsChanged ChangeKind = "tools_changed" // a connection's list differs from its last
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
