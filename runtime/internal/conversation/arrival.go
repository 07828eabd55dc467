package conversation

import (
	"maps"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// ArrivalKind says what an [Arrival] is. It is stored.
type ArrivalKind string

// The kinds of arrival.
const (
	ArrivalMessage     ArrivalKind = "message"
	ArrivalClosing     ArrivalKind = "closing"     // a closing prompt
	ArrivalNotice      ArrivalKind = "notice"      // words of the runtime
	ArrivalUndelivered ArrivalKind = "undelivered" // a reply was parked; the content is its start
	ArrivalResent      ArrivalKind = "resent"      // that reply is being sent again
	ArrivalPosted      ArrivalKind = "posted"      // the agent posted this on the channel from elsewhere
)

// An Arrival is something that has reached a conversation, with its content.
type Arrival struct {
	ID         int64 // of its delivery, or of the reply if it was posted
	Kind       ArrivalKind
	Event      int64
	Waking     bool
	Unrendered bool // a deferred batch, of which Content is the fallback
	Channel    wasmabi.Channel
	ChannelRow int64 // the store's id of Channel
	Thread     string
	MessageID  string
	AuthorID   string
	AuthorName string
	Module     string
	Bot        bool
	Admin      bool
	Stranger   bool // its author has not been let in, so it is shown only as a quote
	Time       time.Time
	Content    []content.Block
	ReplyTo    string      // the id of the message that it answers
	Told       bool        // its author has heard that there is trouble
	Quoted     *Arrival    // that message, if it is stored
	ThreadHead *Arrival    // the first message of its thread, if that is stored and is new to the conversation
	Why        cause.Cause // why a reply was not delivered
	Handed     Handed
	Trace      string // the span under which its work is traced, as it is stored

	// FirstID is MessageID, or for a handover or the result of an approved call, the id of the message that led to it.
	FirstID  string
	Metadata map[string]string // that the program gave that message; no model is shown it
}

// WithMetadata returns the first arrivals, up to one that has other metadata. A turn answers only messages whose
// metadata is equal, so that its tools act for one tenant.
func WithMetadata(arrivals []Arrival, metadata map[string]string) []Arrival {
	if i := slices.IndexFunc(arrivals, func(a Arrival) bool { return !maps.Equal(a.Metadata, metadata) }); i >= 0 {
		return arrivals[:i]
	}
	return arrivals
}

// Place is where an answer to the arrival goes, and is zero for an event of no channel.
func (a *Arrival) Place() modules.Place {
	if a.Channel.ID == "" {
		return modules.Place{}
	}
	return modules.Place{Channel: modules.Channel{Server: a.Channel.Server, ID: a.Channel.ID}, Thread: a.Thread}
}

// About returns a trace of the arrival in a conversation.
func (a *Arrival) About(kind trace.Kind, in Conversation) trace.Event {
	return trace.Event{
		Kind: kind, Conversation: in.ID, Agent: in.Agent,
		Server: a.Channel.Server, Channel: a.Channel.ID, Thread: a.Thread, MessageID: a.MessageID,
	}
}

// Author returns SERVER/ID, or "" for an arrival that names no author.
func (a *Arrival) Author() string {
	if a.AuthorID == "" {
		return ""
	}
	return a.Channel.Server + "/" + a.AuthorID
}

// FromPerson reports whether a person wrote the arrival on a channel, and so may be waiting for an answer.
func (a *Arrival) FromPerson() bool {
	return a.Kind == ArrivalMessage && a.Channel.ID != "" && a.Module == "" && !a.Bot
}

// An Inbox is what awaits a conversation's worker: a turn that has begun, or else what the next one may take.
type Inbox struct {
	Conversation Conversation // zero if it has been forgotten
	Turn         *Turn
	Behind       []Arrival // the wakes that have waited too long behind that turn, untold
	Waking       []Arrival // from the place of the oldest wake that is due, the oldest first
	MoreWakes    bool      // than those wait in that place
	Notices      []Arrival // from the runtime, the oldest first
	Posted       []Arrival // on the channel of the wakes, the oldest first
	Chatter      []Arrival // the newest that woke no one, the oldest first
	Older        int       // how much more chatter there is
}

// An Opening is what a turn begins with.
type Opening struct {
	Sealed    []Sealed
	LeaveOut  int64 // the chatter up to this delivery is never read
	LeftWakes bool  // some wakes of its place are left to the next turn
	Room      int   // the tokens for messages that it was made for
	// TroubleNotice is posted to a person whose wake meets a spent budget.
	TroubleNotice string
}

// Sealed is an entry of an opening, and the arrival that it shows, if it shows one.
type Sealed struct {
	Arrival *Arrival
	Entry   Entry
}
