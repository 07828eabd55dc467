// Package record describes what a store holds, for those who read it. A [Reader] comes from a running runtime, or from
// package inspect for a data directory.
package record

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/sealed"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A Reader reads a store. It is safe for concurrent use, and each call sees one moment. It may gain methods, so
// it can be implemented elsewhere only by embedding one.
type Reader interface {
	sealed.Interface

	// Explain tells what became of each message that has id as its messageId or eventId, the oldest first.
	Explain(ctx context.Context, id string) ([]Story, error)
	// Messages takes one step of a search, from the newest message back. A step ends when its page is full, and after
	// 250,000 events or half a second. It reads up to 1,000 events at a time, and so sees several moments.
	Messages(ctx context.Context, filter MessageFilter) (Found, error)
	// Story tells what became of the message that has this Seq.
	Story(ctx context.Context, seq int64) (Story, error)
	// Conversations lists conversations, the newest first.
	Conversations(ctx context.Context, filter ConversationFilter) ([]Conversation, error)
	// SearchConversations lists conversations, the one with the latest message first.
	SearchConversations(ctx context.Context, search ConversationSearch) ([]Conversation, error)
	// Transcript is History for people who follow a conversation as it goes on.
	Transcript(ctx context.Context, conversation int64, page Page) (Transcript, error)
	// OpenTurns lists up to 1,000 turns that have begun and not ended, the oldest first.
	OpenTurns(ctx context.Context) ([]OpenTurn, error)
	// History lists a page of a conversation's own entries on its present branch, the oldest first.
	History(ctx context.Context, conversation int64, page Page) ([]Entry, error)
	// Branches lists a conversation's branches, the oldest first: the present one, and the newest 1,000.
	Branches(ctx context.Context, conversation int64) ([]Branch, error)
	// MarkRequests lists up to 100 requests for awareness marks, the oldest first: those that are pending, and the newest.
	MarkRequests(ctx context.Context) ([]MarkRequest, error)
	// Parked lists a page of what is parked, the oldest first.
	Parked(ctx context.Context, page Page) ([]Parked, error)
	// Approvals lists up to 100,000 of the calls that wait for approval, the one that expires first at the top.
	Approvals(ctx context.Context) ([]Approval, error)
	// People lists the strangers who wait and then those who are paired, the latest first, and at most 10,000 of each.
	People(ctx context.Context) ([]Person, error)
	// Usage lists the tokens used on each day from since on.
	Usage(ctx context.Context, since time.Time) ([]Usage, error)
	// UsageBy sums up the days from since on, the largest first, in at most 10,000 rows. Only turns have authors and
	// channels, and those that have been forgotten or have expired are left out.
	UsageBy(ctx context.Context, by UsageKey, since time.Time) ([]Usage, error)
	// Policies lists the policies that have been in force, the oldest first.
	Policies(ctx context.Context) ([]Policy, error)
	// Routings yields every recorded decision, in order, with the event that it was about. total is their number.
	Routings(ctx context.Context) (routings iter.Seq2[Routing, error], total int64, err error)
	// Backup writes a consistent copy of the store to a new file.
	Backup(ctx context.Context, file string) error
}

// ErrNotFound is returned for a conversation, channel or parked item that the store does not hold.
var ErrNotFound = errors.New("not found")

// A Page selects the newest Limit items whose ids are below Before.
type Page struct {
	Before int64 // 0 means no bound
	Limit  int   // 0 means 100; at most 1,000
}

// ChannelKind says what sort of place a [Channel] is.
type ChannelKind string

// The kinds of channel.
const (
	KindNone    ChannelKind = "none"
	KindDM      ChannelKind = "dm"
	KindGroupDM ChannelKind = "group_dm"
	KindChannel ChannelKind = "channel"
)

// A Channel is a place on a server. Its ID is empty for events of no channel.
type Channel struct {
	Server string      `json:"server"`
	ID     string      `json:"id"`
	Kind   ChannelKind `json:"kind"`
	Label  string      `json:"label,omitempty"`
}

// ParkedKind says at which step something was parked.
type ParkedKind string

// The kinds of parked item.
const (
	ParkedEvent ParkedKind = "event" // the policy faulted, or the spawn failed
	ParkedInput ParkedKind = "input" // the provider refused it
	ParkedReply ParkedKind = "reply" // the server refused it, or is gone
)

// A Parked item waits for a retry.
type Parked struct {
	ID           int64      `json:"id"`
	Kind         ParkedKind `json:"kind"`
	Time         time.Time  `json:"time"`
	Cause        string     `json:"cause"`
	Channel      Channel    `json:"channel"`
	MessageID    string     `json:"message_id,omitempty"` // for a reply, of the message that it answers
	Conversation int64      `json:"conversation,omitempty"`
	Text         string     `json:"text"` // its first 1,000 characters
}

// Usage is what one agent used of one model on one day. In a sum, only the field that it is by is set.
type Usage struct {
	Day      string `json:"day,omitempty"`   // UTC, as 2006-01-02
	Agent    string `json:"agent,omitempty"` // server/ID for a server's inference requests
	Model    string `json:"model,omitempty"`
	Author   string `json:"author,omitempty"`  // SERVER/ID
	Channel  string `json:"channel,omitempty"` // SERVER/ID
	Requests int    `json:"requests"`
	model.Usage
	Cost *float64 `json:"cost,omitempty"` // of the requests whose model had a price then
}

// UsageKey says what usage is summed by.
type UsageKey string

// The keys of usage.
const (
	ByAgent   UsageKey = "agent"
	ByModel   UsageKey = "model"
	ByAuthor  UsageKey = "author"
	ByChannel UsageKey = "channel"
)

// A Policy is one span in which a policy and its settings were in force.
type Policy struct {
	Epoch   int64     `json:"epoch"`
	Name    string    `json:"name"`
	Version string    `json:"version"`
	File    string    `json:"file"`
	Hash    string    `json:"hash"` // of the guest, its settings and the agents' names
	Since   time.Time `json:"since"`
}

// A Routing is one recorded decision, with what is needed to ask for it again.
type Routing struct {
	Seq      int64
	Epoch    int64
	Event    int64 // the same for each try of a parked event
	NowMS    int64
	Seed     uint64
	Channel  wasmabi.Channel
	Message  *wasmabi.Message // nil for a timer
	Timer    *wasmabi.Timer
	Erased   bool              // the message's content was forgotten or has expired
	Decision *wasmabi.Decision // nil when the policy faulted; each spawn names its agent
	Fault    string            // why the event was parked, if it was

	Handover *wasmabi.Handover // set beside Message
	Lapsed   bool              // the handover's conversation had been stopped or had moved on, so the policy was not asked
	Data     string            // the outside data that the policy saw
}
