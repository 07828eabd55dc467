package record

import "time"

// MarkRequestKind says what a [MarkRequest] does.
type MarkRequestKind string

// The kinds of request.
const (
	MarkBatch   MarkRequestKind = "batch"   // adds the marks of one move
	MarkRetract MarkRequestKind = "retract" // removes marks
)

// A MarkRequest is an order to add or to remove awareness marks.
type MarkRequest struct {
	ID        int64           `json:"id"`
	Kind      MarkRequestKind `json:"kind"`
	Status    string          `json:"status"`           // pending, finished or cancelled
	Scope     MarkScope       `json:"scope,omitempty"`  // of a batch
	Agent     string          `json:"agent,omitempty"`  // likewise
	Target    int64           `json:"target,omitempty"` // the batch that a retract is of, or 0 for all
	Time      time.Time       `json:"time"`
	Messages  int             `json:"messages"`
	Reactions Reactions       `json:"reactions"`
	// MayStillLand counts its calls that were never answered.
	MayStillLand int `json:"may_still_land"`
}

// Reactions counts messages by the state of their marks now, whichever request set that.
type Reactions struct {
	Queued    int `json:"queued"`
	Sending   int `json:"sending"`
	Present   int `json:"present"`
	Absent    int `json:"absent"`
	Unknown   int `json:"unknown"`
	Failed    int `json:"failed"`
	Untouched int `json:"untouched"`
}

// A Cancellation is what became of a request's calls when it was cancelled.
type Cancellation struct {
	Kind         MarkRequestKind `json:"kind"`
	Cancelled    int             `json:"cancelled"` // that waited to be sent, or to be sent again
	Confirmed    int             `json:"confirmed"`
	MayStillLand int             `json:"may_still_land"`
}

// A Retraction is what a retract has set going.
type Retraction struct {
	Request    int64 `json:"request"`
	Removals   int   `json:"removals"`
	Superseded int   `json:"superseded"` // marks that were still to be added, and now will not be
	Unresolved int   `json:"unresolved"` // messages on which a mark that was never answered may land after its removal
}
