package wasmabi

// Route holds everything that a decision may depend on. Exactly one of Message and Timer is set.
type Route struct {
	NowMS    int64 // Unix time at which the event joined the queue; never decreases on a channel
	Channel  Channel
	Bindings []Binding // the channel's live conversations, ordered by key
	State    []byte    // what the policy last stored for the channel
	Message  *Message
	Timer    *Timer
	Seed     uint64       // fixed for this event
	Timers   []ArmedTimer // the channel's armed timers, ordered by name
	Handover *Handover    // set beside Message, whose text is then an agent's note
	Data     string       // the outside data, as JSON; empty when there is none
}

// A Handover is an agent's request that another take its conversation over.
type Handover struct {
	Key   string // of the conversation that asks
	Agent string // that it asks for
}

// ChannelKind says what sort of place a [Channel] is.
type ChannelKind int32

// The kinds of channel.
const (
	KindNone    ChannelKind = iota // no channel, as for a heartbeat
	KindDM                         // a direct message
	KindGroupDM                    // a direct message among several people
	KindChannel                    // also whatever cannot be told
)

// A Channel is a place on a server.
type Channel struct {
	Server   string
	ID       string
	Kind     ChannelKind
	Label    string
	Platform string
}

// MaxText is the most bytes of a message's text that a policy sees.
const MaxText = 64 << 10

// A Message is what a server or a module sent.
type Message struct {
	ID         string
	Thread     string
	AuthorID   string
	AuthorName string
	Text       string   // the text blocks, joined by newlines, cut at [MaxText]
	Tags       []string // sorted
	Metadata   []Pair   // sorted; an array repeats its key
	AcceptedMS int64    // earlier than Route.NowMS for an event that was parked
	Module     string   // the module that emitted it, if one did
	FeatureSet string
	Truncated  bool

	Attachments []Attachment // the first [MaxAttachments]
}

// MaxAttachments is the most attachments of a message that a policy sees.
const MaxAttachments = 64

// An Attachment describes a part of a message that is not text.
type Attachment struct {
	Type     string // "image", "audio" or "resource"
	MIMEType string
	Size     int64 // in bytes; 0 for a link
	Name     string
}

// A Pair is one scalar of a message's metadata, under its dotted path.
type Pair struct {
	Key   string
	Value string
}

// A Timer is a timer that has fired.
type Timer struct {
	Name string
}

// An ArmedTimer is a timer that has yet to fire.
type ArmedTimer struct {
	Name string
	AtMS int64
}

// A Binding is a key on a channel that points at a live conversation.
type Binding struct {
	Key            string
	Agent          string
	Generation     uint32
	LastDeliveryMS int64 // from any channel; the spawn's time until there is one
	LastWakeMS     int64 // likewise, for a delivery that asked to wake
	Scope          Scope
	HandedOver     bool // it was spawned for a [Handover], or from the context of such a conversation of its agent
}

// String returns "none", "dm", "group_dm" or "channel".
func (k ChannelKind) String() string { return enumName(int32(k), "none", "dm", "group_dm", "channel") }
