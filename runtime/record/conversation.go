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

// A ConversationSearch selects conversations by what people know them by.
type ConversationSearch struct {
	Text    string // a number, or in any case a part of the agent's name, the key, or a channel's label or SERVER/ID
	Stopped bool   // list stopped ones too
	Limit   int    // as that of a [Page]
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
	Seq     int64         `json:"seq,omitempty"` // in a [Transcript], that of the [Message] that it shows
	Kind    EntryKind     `json:"kind"`
	Time    time.Time     `json:"time"`
	Author  string        `json:"author,omitempty"`
	Text    string        `json:"text"`             // for people: a message without its frame, or a result's text
	Message model.Message `json:"message"`          // as the model is given it, less the bytes of images
	Hidden  bool          `json:"hidden,omitempty"` // it is left out of requests: a hide took it out, or the provider refused it
}

// A Transcript is a page of a history, in which a message has the time that it came and not that of its turn.
type Transcript struct {
	Entries []Entry `json:"entries"` // the oldest first
	// Unread is, for the newest page, as many of the latest arrivals that no turn has read. They have no ID.
	Unread []Entry `json:"unread"`
}

// An OpenTurn has begun and not ended.
type OpenTurn struct {
	ID           int64     `json:"id"`
	Conversation int64     `json:"conversation"`
	Agent        string    `json:"agent"`
	Channel      Channel   `json:"channel"`
	Started      time.Time `json:"started"`
	Waits        string    `json:"waits,omitempty"`     // what it waits for, in words
	ForModel     bool      `json:"for_model,omitempty"` // that is one of its agent's models
}
