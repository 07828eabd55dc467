package record

import (
	"time"

	"github.com/ganglion-rt/ganglion/runtime/model"
)

// Outcome is what became of a message.
type Outcome string

// The outcomes. All but pending and awaiting are final, unless an operator retries what is parked or pairs a stranger.
const (
	OutcomePending  Outcome = "pending"
	OutcomeAwaiting Outcome = "awaiting" // its turn made a call that waits for approval
	OutcomeReplied  Outcome = "replied"
	OutcomeSkipped  Outcome = "skipped"  // it reached an agent, but woke none or got no answer
	OutcomeUnrouted Outcome = "unrouted" // it reached no agent
	OutcomeParked   Outcome = "parked"
)

// A Story is everything that happened to one message.
type Story struct {
	Outcome Outcome `json:"outcome"`
	Why     string  `json:"why"` // the outcome's cause, in a sentence

	MessageID  string    `json:"message_id"`
	EventID    string    `json:"event_id,omitempty"`
	Channel    Channel   `json:"channel"`
	Thread     string    `json:"thread,omitempty"`
	AuthorID   string    `json:"author_id,omitempty"`
	AuthorName string    `json:"author_name,omitempty"`
	Text       string    `json:"text"`
	Tags       []string  `json:"tags"`
	Admitted   time.Time `json:"admitted"`
	Coalesced  string    `json:"coalesced,omitempty"` // first, replaced, appended, ...
	Erased     bool      `json:"erased,omitempty"`

	Decisions  []Decision `json:"decisions"` // more than one when it was parked and retried
	Deliveries []Delivery `json:"deliveries"`
	Approvals  []Approval `json:"approvals,omitempty"` // that its turns asked for
	Replies    []Reply    `json:"replies"`             // the policy's own, and those of the turns that it woke
	Moves      []Moved    `json:"moves,omitempty"`     // that took it out of a context or brought it back, the oldest first
}

// A Decision is a policy's answer about a message.
type Decision struct {
	Seq     int64     `json:"seq"`
	Time    time.Time `json:"time"`
	Policy  Policy    `json:"policy"`
	Actions []string  `json:"actions"`
	Reason  string    `json:"reason"`
	Fault   string    `json:"fault,omitempty"` // why the event was parked instead
}

// A Handover is a turn's request that another agent take its conversation over. The deliveries that came of it follow
// in the same story.
type Handover struct {
	Time      time.Time  `json:"time"`
	From      string     `json:"from"`
	To        string     `json:"to"`
	Note      string     `json:"note"`
	Outcome   string     `json:"outcome"` // granted, declined, lapsed or cancelled; empty until the policy has decided
	Decisions []Decision `json:"decisions"`
}

// DeliveryState says whether a conversation has read a message.
type DeliveryState string

// The states of a delivery.
const (
	DeliveryUnread     DeliveryState = "unread"
	DeliveryRead       DeliveryState = "read"
	DeliveryLeftOut    DeliveryState = "left_out"   // it did not fit a turn, or was parked and then discarded
	DeliverySuperseded DeliveryState = "superseded" // it was replaced or retracted first
	DeliveryWithheld   DeliveryState = "withheld"   // it replaces a version that the conversation was never given
	DeliveryParked     DeliveryState = "parked"
	DeliveryHidden     DeliveryState = "hidden" // a hide took it out before it was read
)

// A Delivery is a message's arrival in one conversation.
type Delivery struct {
	Conversation int64         `json:"conversation"`
	Agent        string        `json:"agent"`
	State        DeliveryState `json:"state"`
	Asked        bool          `json:"asked"`             // the policy asked for a turn
	Woke         bool          `json:"woke"`              // and the gate let it through, now or later
	Steered      bool          `json:"steered,omitempty"` // it joined a turn of its author that was running
	Gate         string        `json:"gate,omitempty"`    // the rule or limit that applied
	Due          time.Time     `json:"due,omitzero"`
	Turn         *Turn         `json:"turn,omitempty"`
	Handover     *Handover     `json:"handover,omitempty"` // that its turn asked for
}

// TurnOutcome says how a turn ended, if it has.
type TurnOutcome string

// The outcomes of a turn.
const (
	TurnRunning TurnOutcome = "running"
	TurnReplied TurnOutcome = "replied"
	TurnSilent  TurnOutcome = "silent"
	TurnAborted TurnOutcome = "aborted"
	TurnParked  TurnOutcome = "parked"
)

// A Turn is one answer of an agent, with its tool rounds.
type Turn struct {
	ID      int64       `json:"id"`
	Outcome TurnOutcome `json:"outcome"`
	Detail  string      `json:"detail,omitempty"`
	Started time.Time   `json:"started"`
	Ended   time.Time   `json:"ended,omitzero"`
	Retry   time.Time   `json:"retry,omitzero"` // when a running turn will next try its provider
	Usage   model.Usage `json:"usage"`
}

// ReplyState says how far a reply has got.
type ReplyState string

// The states of a reply.
const (
	ReplyPending   ReplyState = "pending"
	ReplySent      ReplyState = "sent" // but not confirmed
	ReplyDelivered ReplyState = "delivered"
	ReplyParked    ReplyState = "parked"
	ReplyDiscarded ReplyState = "discarded"
)

// A Reply is text on its way to a channel.
type Reply struct {
	Channel   Channel    `json:"channel"`
	Thread    string     `json:"thread,omitempty"`
	Text      string     `json:"text"`
	State     ReplyState `json:"state"`
	Resent    bool       `json:"resent,omitempty"` // an unconfirmed send was repeated, so the channel may show it twice
	Error     string     `json:"error,omitempty"`
	Delivered time.Time  `json:"delivered,omitzero"`
}
