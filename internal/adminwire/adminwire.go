// Package adminwire holds what both ends of the admin API share: its socket, and the bodies of its routes.
package adminwire

import (
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// EventsDropped is the kind of event that stands in a stream for those that its reader was too slow for. Its Text is
// their number.
const EventsDropped trace.Kind = "events_dropped"

// A Message is one that an operator sends as if it came from a server's channel.
type Message struct {
	Server  string `json:"server"`
	Channel string `json:"channel"`
	Thread  string `json:"thread,omitempty"`
	Author  string `json:"author,omitempty"`
	Text    string `json:"text"`
	Mention bool   `json:"mention,omitempty"`
	Wait    bool   `json:"wait,omitempty"` // answer only when its outcome is known
}

// Sent is the receipt for a [Message]. Its outcome is pending unless the sender waited.
type Sent struct {
	ID      string         `json:"id"`
	Outcome record.Outcome `json:"outcome"`
	Reply   string         `json:"reply,omitempty"`
	Why     string         `json:"why,omitempty"`
}

// The bodies of the other routes, and of a refusal.
type (
	None   struct{}
	Server struct {
		Server string `json:"server"`
	}
	Rollback struct {
		Server     string `json:"server"`
		FeatureSet string `json:"feature_set"`
		Checkpoint string `json:"checkpoint"`
	}
	Target struct {
		Conversation int64  `json:"conversation,omitempty"`
		Server       string `json:"server,omitempty"`
		Channel      string `json:"channel,omitempty"`
	}
	Forget struct {
		Target
		Author  string `json:"author,omitempty"`
		Message string `json:"message,omitempty"`
	}
	Forgotten struct {
		Remnants []record.Remnant `json:"remnants"`
	}
	Verdict struct {
		ID  string `json:"id"`
		Why string `json:"why,omitempty"`
		By  string `json:"by,omitempty"`
	}
	Pairing struct {
		Who   string `json:"who"` // a pairing code, or SERVER/AUTHOR
		Admin bool   `json:"admin,omitempty"`
	}
	Discard struct {
		IDs []int64 `json:"ids"`
	}
	Retried struct {
		Retried int `json:"retried"`
	}
	Error struct {
		Error string `json:"error"`
	}
)
