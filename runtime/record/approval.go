package record

import (
	"encoding/json"
	"errors"
	"time"
)

// ErrSettled is returned for a verdict on a call that no longer waits for one.
var ErrSettled = errors.New("it no longer waits")

// ApprovalState says how far a call that needs approval has got.
type ApprovalState string

// The states of an approval. The last four are final.
const (
	ApprovalWaiting   ApprovalState = "waiting"
	ApprovalApproved  ApprovalState = "approved" // and has yet to leave
	ApprovalRunning   ApprovalState = "running"
	ApprovalDone      ApprovalState = "done"
	ApprovalDenied    ApprovalState = "denied"
	ApprovalExpired   ApprovalState = "expired"
	ApprovalCancelled ApprovalState = "cancelled"
)

// An Approval is a tool call that runs only if a person approves it.
type Approval struct {
	ID           string          `json:"id"`
	Tool         string          `json:"tool"`
	Input        json.RawMessage `json:"input"` // exactly what the tool will be given
	Agent        string          `json:"agent"`
	Conversation int64           `json:"conversation"`
	Channel      Channel         `json:"channel"` // of the message that led to it
	Thread       string          `json:"thread,omitempty"`
	AuthorID     string          `json:"author_id,omitempty"` // of that message
	Asked        time.Time       `json:"asked"`
	Expires      time.Time       `json:"expires,omitzero"` // while it waits

	State   ApprovalState `json:"state"`
	By      string        `json:"by,omitempty"` // who approved or denied it
	Decided time.Time     `json:"decided,omitzero"`
	Why     string        `json:"why,omitempty"`     // it was denied or cancelled
	Outcome string        `json:"outcome,omitempty"` // once it is done: ok, failed or unknown
}
