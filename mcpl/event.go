package mcpl

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
)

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
	Label    string // for people
	Platform string // such as "discord"
	RawID    string // the platform's own id for it, if the server gave one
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
	Key       string          // the server's own name for the subject, as push/render wants it
	ChannelID string          // the channel that the server scoped the subject to, if any
	Initial   bool            // the server says that there was no earlier version
	Deferred  bool            // Content is a fallback; the real content comes from [Registry.Render]
	Retract   bool            // the subject is gone; Content, if any, is a notice for those who read it
	Data      json.RawMessage // of a deferred event: for its [Notice], and never for a model
}

// A Receipt says what became of an admitted [Event]. One that was stored before is accepted all the same.
type Receipt struct {
	// Outcome is set for a coalesced event. A retry has the outcome of its first try.
	Outcome      CoalesceOutcome
	PriorEventID string // the version that it displaced, or found read
}

// A Refusal says why a message or a push did not become an [Event].
type Refusal struct {
	ID      string // its messageId, or else its eventId
	Channel string // as the server named it, if it did
	Why     string
}

// CoalesceOutcome says what a coalesced event did to its subject.
type CoalesceOutcome string

// The outcomes.
const (
	OutcomeFirst     CoalesceOutcome = "first"     // it begins its subject, or a batch
	OutcomeReplaced  CoalesceOutcome = "replaced"  // it took the place of a version that no model had read
	OutcomeAppended  CoalesceOutcome = "appended"  // it follows a version that a model may have read
	OutcomeRetracted CoalesceOutcome = "retracted" // the subject is gone, and no model had read any of it
	OutcomeNoted     CoalesceOutcome = "noted"     // the subject is gone, and the notice of that will be delivered
	OutcomeConsumed  CoalesceOutcome = "consumed"  // the subject is gone, perhaps after being read, and there is no notice
)
