package inspect

import "time"

// A Report says what a candidate policy would have changed.
type Report struct {
	Messages int `json:"messages"` // that were replayed
	Erased   int `json:"erased"`   // forgotten or expired, and so taken as they were decided
	Changed  int `json:"changed"`  // events, timers included, that the candidate decides otherwise

	Recorded    Totals       `json:"recorded"`
	Candidate   Totals       `json:"candidate"`
	Differences []Difference `json:"differences"` // in the order of the kinds; empty when nothing would change
}

// Totals count what a policy did.
type Totals struct {
	Routed        int `json:"routed"` // messages that reached an agent or got the policy's own reply
	Conversations int `json:"conversations"`
	Stops         int `json:"stops"`
	Wakes         int `json:"wakes"`
	Replies       int `json:"replies"`
	Faults        int `json:"faults"`
}

// DifferenceKind says how a decision differs. An event counts under the first that applies. More may be added.
type DifferenceKind string

// The kinds of difference.
const (
	KindFault         DifferenceKind = "fault"         // the candidate faults
	KindMended        DifferenceKind = "mended"        // the recorded policy faulted, and the candidate does not
	KindNowhere       DifferenceKind = "nowhere"       // it was routed, and would not be
	KindSomewhere     DifferenceKind = "somewhere"     // it was not routed, and would be
	KindElsewhere     DifferenceKind = "elsewhere"     // it would reach other agents or keys
	KindWake          DifferenceKind = "wake"          // it would wake otherwise
	KindConversations DifferenceKind = "conversations" // other conversations would start or stop
	KindText          DifferenceKind = "text"          // the delivered text or the policy's reply would differ
)

// A Difference counts the events that differ in one way, and shows the first few.
type Difference struct {
	Kind     DifferenceKind `json:"kind"`
	Count    int            `json:"count"`
	Examples []Example      `json:"examples"`
}

// An Example is one event that would be decided otherwise.
type Example struct {
	Time      time.Time `json:"time"`
	Server    string    `json:"server"`
	Channel   string    `json:"channel"`
	MessageID string    `json:"message_id,omitempty"`
	Module    string    `json:"module,omitempty"` // that emitted it
	Timer     string    `json:"timer,omitempty"`
	Text      string    `json:"text,omitempty"` // its first 200 characters
	Recorded  Verdict   `json:"recorded"`
	Candidate Verdict   `json:"candidate"`
}

// A Verdict is what one policy made of an event.
type Verdict struct {
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"` // the policy's, or its fault
}
