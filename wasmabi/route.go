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
}

// String returns "none", "dm", "group_dm" or "channel".
func (k ChannelKind) String() string { return enumName(int32(k), "none", "dm", "group_dm", "channel") }
