package policy

import (
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

// An Event is a message or a fired timer on one channel, with everything that a decision may depend on.
type Event struct {
	Now      time.Time // when it joined the channel's queue; never decreases
	Channel  Channel
	Message  Message   // zero for a timer
	Timer    string    // the name of the timer that fired; empty for a message
	Bindings []Binding // the channel's live conversations, ordered by key
	Timers   []Timer   // the channel's armed timers, ordered by name
	State    []byte    // what [Decision.Remember] last stored for the channel
	Seed     uint64    // random, and fixed for this event
	// Handover is set when the message is the note of an agent that asks for one. See [FeatureHandover].
	Handover *Handover
	Data     string // the outside data, as JSON; empty when there is none
}

// A Handover is a request by the conversation at Key that Agent take it over. A delivery to another conversation grants
// it. With no delivery, the agent is told that it was declined.
type Handover = wasmabi.Handover

// An Attachment is the Type, MIMEType, Size and Name of a part of a message that is not text.
type Attachment = wasmabi.Attachment

// A Channel is a place on a server: its Server, ID, Kind, Label and Platform.
type Channel = wasmabi.Channel

// A Message is what was said: its Text, Thread, AuthorID, AuthorName, Tags, Metadata and more.
type Message = wasmabi.Message

// ChannelKind says what sort of place a [Channel] is.
type ChannelKind = wasmabi.ChannelKind

// The kinds of channel.
const (
	KindNone    = wasmabi.KindNone // no channel, as for a heartbeat
	KindDM      = wasmabi.KindDM
	KindGroupDM = wasmabi.KindGroupDM
	KindChannel = wasmabi.KindChannel
)

// Scope says which channels share a conversation.
type Scope = wasmabi.Scope

// The scopes of a conversation.
const (
	ScopeChannel = wasmabi.ScopeChannel
	ScopeShared  = wasmabi.ScopeShared
	ScopeTrunk   = wasmabi.ScopeTrunk
)

// The tags that most policies look at. They are the same on every platform.
const (
	TagAddressed = "chat:addressed" // a mention, a reply to the agent, or a direct message
	TagFromSelf  = "chat:from-self"
	TagFromBot   = "chat:from-bot"
	TagAdmin     = "host:admin"   // its author is an admin; no server can set this
	TagCommand   = "host:command" // the program that hosts the runtime sends it as a command; no server can set this
)

// A Binding is a key on the channel that points at a live conversation.
type Binding struct {
	Key          string
	Agent        string
	Generation   int
	Scope        Scope
	LastDelivery time.Time // from any channel; the spawn's time until there is one
	LastWake     time.Time // likewise, for a delivery that asked to wake
	HandedOver   bool      // it was spawned for a [Handover], or from the context of such a conversation of its agent
}

// A Timer is a timer that has yet to fire.
type Timer struct {
	Name string
	At   time.Time
}

// Tagged reports whether the message has a tag.
func (e *Event) Tagged(tag string) bool { return slices.Contains(e.Message.Tags, tag) }

// Addressed reports whether the message is meant for an agent: it is tagged so, or a module emitted it.
func (e *Event) Addressed() bool { return e.Message.Module != "" || e.Tagged(TagAddressed) }

// FromSelf reports whether the message is the agent's own, sent back by the server.
func (e *Event) FromSelf() bool { return e.Tagged(TagFromSelf) }

// Metadata returns the first value under a dotted path of the message's metadata, or "".
func (e *Event) Metadata(path string) string {
	for _, p := range e.Message.Metadata {
		if p.Key == path {
			return p.Value
		}
	}
	return ""
}

// Binding returns the conversation that key points at, if it is bound.
func (e *Event) Binding(key string) (Binding, bool) {
	for i := range e.Bindings {
		if e.Bindings[i].Key == key {
			return e.Bindings[i], true
		}
	}
	return Binding{}, false
}

// Armed returns when the named timer will fire, if it is armed.
func (e *Event) Armed(name string) (time.Time, bool) {
	for i := range e.Timers {
		if e.Timers[i].Name == name {
			return e.Timers[i].At, true
		}
	}
	return time.Time{}, false
}
