package record

import (
	"time"

	"github.com/ganglion-rt/ganglion/runtime/model"
)

// A ConversationFilter selects conversations. Zero fields select all.
type ConversationFilter struct {
	ID      int64
	Agent   string
	Server  string
	Channel string
	Stopped bool // list stopped ones too
	Page    Page
}

// Scope says which channels share a [Conversation].
type Scope string

// The scopes.
const (
	ScopeChannel Scope = "channel"
	ScopeShared  Scope = "shared"
	ScopeTrunk   Scope = "trunk"
)

// A Conversation is one history.
type Conversation struct {
	ID           int64     `json:"id"`
	Agent        string    `json:"agent"`
	Scope        Scope     `json:"scope"`
	Key          string    `json:"key"`
	Generation   int       `json:"generation"`
	Live         bool      `json:"live"`
	Channels     []Channel `json:"channels"` // at most 100
	Created      time.Time `json:"created"`
	LastDelivery time.Time `json:"last_delivery"`
	Turns        int       `json:"turns"`
	Unread       int       `json:"unread"`
	Busy         bool      `json:"busy"` // a turn has begun and not ended
}

// EntryKind says what an [Entry] is.
type EntryKind string

// The kinds of entry.
const (
	EntryMessage   EntryKind = "message" // from a channel, a server, a module or a policy
	EntryNotice    EntryKind = "notice"  // from the runtime, or a module's seed
	EntryAssistant EntryKind = "assistant"
	EntryResult    EntryKind = "result"  // of one tool call
	EntrySummary   EntryKind = "summary" // stands in for earlier entries, which stay stored
)

// An Entry is one item of a history.
type Entry struct {
	ID      int64         `json:"id"`
	Turn    int64         `json:"turn,omitempty"`
	Kind    EntryKind     `json:"kind"`
	Time    time.Time     `json:"time"`
	Author  string        `json:"author,omitempty"`
	Text    string        `json:"text"`             // for people: a message without its frame, or a result's text
	Message model.Message `json:"message"`          // as the model is given it, less the bytes of images
	Hidden  bool          `json:"hidden,omitempty"` // it is left out of requests: a hide took it out, or the provider refused it
}
