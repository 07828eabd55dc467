// Package admin lets an operator see and steer a running runtime.
//
// [API] is all of it, for a private socket from [Listen], and [Client] is its other end. Its routes keep working from
// release to release. [Console] is a web page over the part that reads and retries, behind a token.
// [Monitor] serves Prometheus metrics, health and readiness.
package admin

import (
	"context"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// Options are what the [API] needs besides the runtime. The zero value works.
type Options struct {
	// Reload loads the configuration again and applies it. Without one, a reload is refused.
	Reload func(context.Context) (Reloaded, error)
	// Redactor takes secrets out of every answer.
	Redactor *Redactor
}

// Reloaded is the result of a reload.
type Reloaded struct {
	runtime.Changes
	Warnings []string `json:"warnings,omitempty"`
}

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

// The bodies of the routes that have no exported type.
type (
	none       struct{}
	serverBody struct {
		Server string `json:"server"`
	}
	rollbackBody struct {
		Server     string `json:"server"`
		FeatureSet string `json:"feature_set"`
		Checkpoint string `json:"checkpoint"`
	}
	targetBody struct {
		Conversation int64  `json:"conversation,omitempty"`
		Server       string `json:"server,omitempty"`
		Channel      string `json:"channel,omitempty"`
	}
	discardBody struct {
		IDs []int64 `json:"ids"`
	}
	retriedBody struct {
		Retried int `json:"retried"`
	}
	errorBody struct {
		Error string `json:"error"`
	}
)
