package adminwire

import "github.com/ganglion-rt/ganglion/runtime/record"

// A Move is the body of undo, redo, checkout and hide. Each reads the fields that it has use for.
type Move struct {
	Target
	Turns   *int             `json:"turns,omitempty"` // 1 if it is left out
	Branch  int              `json:"branch,omitempty"`
	Message string           `json:"message,omitempty"`
	To      string           `json:"to,omitempty"`
	By      string           `json:"by,omitempty"`
	Marks   record.MarkScope `json:"marks,omitempty"`
	Only    []string         `json:"only,omitzero"`
	Preview bool             `json:"preview,omitempty"`
}

// MarkRequest names a request for marks. To retract, -1 stands for all.
type MarkRequest struct {
	ID int64 `json:"id"`
}
