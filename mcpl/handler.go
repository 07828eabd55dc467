package mcpl

import (
	"context"
	"encoding/json"
	"errors"
)

// A Handler is the host behind a [Registry]. Its functions are called with no lock held, and concurrently. Any may be
// nil: the zero Handler is enough for a host that only calls tools.
type Handler struct {
	// Admit stores events, which are authorised and in the order of their arrival, and returns a receipt for each. The
	// server is answered only after it returns; an error gives it a retryable one. Events that came as notifications
	// are given to it again until it takes them. Calls for one server never overlap. Without it every event is refused,
	// since none would be stored.
	Admit func(ctx context.Context, server string, events []Event) ([]Receipt, error)
	// AwaitRoom may block before Admit, to slow a server down. It must return when ctx ends, as it does once a
	// notification waits: that cannot be refused, and so is admitted past any limit.
	AwaitRoom func(ctx context.Context, server string)
	// Refused is told of messages that are refused for good, before their server is.
	Refused func(ctx context.Context, server string, refusals []Refusal)
	// Launching is called before each connection, when the one before it has ended. The endpoint differs from the last
	// if the server's command, arguments or URL do, and may hold a secret. An error fails the attempt.
	Launching func(ctx context.Context, server, endpoint string) error
	// WantOpen says which of the channels that a server has just registered should be opened, besides those of
	// [Server.Subscribe].
	WantOpen func(ctx context.Context, server string, channels []string) ([]string, error)
	// FindChannels returns, by name, the channels of earlier events that have one of the names as their ID or RawID.
	// With it a channel is recognised that its server has not registered on this connection.
	FindChannels func(ctx context.Context, server string, names []string) (map[string]Channel, error)
	// Infer answers an authorised inference/request. Without it those fail.
	Infer func(ctx context.Context, server string, req InferenceRequest) (InferenceResult, error)
	// Command answers a host/command of a server that has [Server.HostCommands], with the JSON of its result. Its
	// params may be any JSON, or none. Without it every command is unknown.
	Command func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error)
	// Cursors keeps those of the servers that have [Server.KeepCursors].
	Cursors CursorStore
	// Model describes the model that Infer would use.
	Model func() ModelInfo
	// LoadState returns what SaveState last stored under a server and feature set, or nil.
	LoadState func(ctx context.Context, server, featureSet string) ([]byte, error)
	// SaveState stores a feature set's checkpoints, in a form that only this package reads. A server's use of its
	// inference budget is kept the same way, under a name that no feature set may have. Unless LoadState and
	// SaveState are both set, all of it is kept in memory.
	SaveState func(ctx context.Context, server, featureSet string, state []byte) error
	// Changed reports a change in a server. It must return promptly, without waiting on the registry for that
	// server. [ChangeConnected] is reported before any of that connection's data is admitted, but for
	// the notifications of one that ends before then.
	Changed func(Change)
}

// withDefaults returns a handler with no nil function.
func (h Handler) withDefaults() Handler {
	if h.Admit == nil {
		h.Admit = func(context.Context, string, []Event) ([]Receipt, error) { return nil, errNoAdmit }
	}
	if h.AwaitRoom == nil {
		h.AwaitRoom = func(context.Context, string) {}
	}
	if h.Refused == nil {
		h.Refused = func(context.Context, string, []Refusal) {}
	}
	if h.Launching == nil {
		h.Launching = func(context.Context, string, string) error { return nil }
	}
	if h.WantOpen == nil {
		h.WantOpen = func(context.Context, string, []string) ([]string, error) { return nil, nil }
	}
	if h.FindChannels == nil {
		h.FindChannels = func(context.Context, string, []string) (map[string]Channel, error) { return nil, nil }
	}
	if h.Infer == nil {
		h.Infer = func(context.Context, string, InferenceRequest) (InferenceResult, error) {
			return InferenceResult{}, errors.ErrUnsupported
		}
	}
	if h.Command == nil {
		h.Command = func(context.Context, string, json.RawMessage) (json.RawMessage, error) {
			return json.RawMessage(`{"ok":false,"error":"Unknown host command"}`), nil
		}
	}
	if h.Model == nil {
		h.Model = func() ModelInfo { return ModelInfo{} }
	}
	if h.LoadState == nil || h.SaveState == nil {
		memory := new(memoryState)
		h.LoadState, h.SaveState = memory.load, memory.save
	}
	if h.Changed == nil {
		h.Changed = func(Change) {}
	}
	return h
}

// ChangeKind says what a [Change] is.
type ChangeKind string

// The kinds of change.
const (
	ChangeConnected ChangeKind = "connected"     // the policy exchange is over
	ChangeDropped   ChangeKind = "dropped"       // a connection or an attempt ended, and another will follow
	ChangeClosed    ChangeKind = "closed"        // closed for good
	ChangeTools     ChangeKind = "tools_changed" // a connection's list differs from its last
	// ChangeListed is reported each time that a server stops being [ServerTools.Pending], once [Registry.Tools] shows it.
	ChangeListed ChangeKind = "listed"
	// ChangeManifest is reported once for each change to what the server says about itself.
	ChangeManifest ChangeKind = "manifest_changed"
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
