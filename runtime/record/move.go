package record

import (
	"errors"
	"time"
)

// ErrBusy is returned for a move of a history on which a turn is running.
var ErrBusy = errors.New("a turn is running; wait for it, or abort it")

// MoveKind says what a [Move] did.
type MoveKind string

// The kinds of move.
const (
	MoveUndo     MoveKind = "undo"
	MoveRedo     MoveKind = "redo"
	MoveCheckout MoveKind = "checkout"
	MoveHide     MoveKind = "hide"
)

// A Move is a change to what a conversation has in its context. It erases nothing.
type Move struct {
	Kind         MoveKind     `json:"kind"`
	Conversation int64        `json:"conversation"`       // for a hide, the first of those that had the messages
	Branch       int          `json:"branch,omitempty"`   // the present one afterwards; 0 for a hide and a preview
	From         int          `json:"from,omitempty"`     // the branch that was left
	Turns        int          `json:"turns"`              // that left the context, whole or in part
	Returned     int          `json:"returned,omitempty"` // the turns that came back into it
	Messages     []MessageRef `json:"messages"`           // that left it, the oldest first
	Tools        []string     `json:"tools"`              // that those turns called, and whose effects stay
	Marks        int          `json:"marks"`              // how many awareness marks were queued
	Batch        int64        `json:"batch,omitempty"`    // their request
	Preview      bool         `json:"preview,omitempty"`  // nothing was changed
}

// A MessageRef names a message on its platform.
type MessageRef struct {
	Server    string `json:"server"`
	Channel   string `json:"channel"`
	ID        string `json:"id"`
	Addressed bool   `json:"addressed"`
}

// A Moved is a move, as one message met it.
type Moved struct {
	Kind         MoveKind  `json:"kind"`
	Conversation int64     `json:"conversation"`
	Returned     bool      `json:"returned,omitempty"` // it brought the message back
	By           string    `json:"by"`                 // SERVER/AUTHOR, or words for an operator
	ByName       string    `json:"by_name,omitempty"`
	Time         time.Time `json:"time"`
}

// A Branch is one line of a conversation's history. The first is 1, and an undo makes the next.
type Branch struct {
	Number  int       `json:"number"`
	Present bool      `json:"present"`
	From    int       `json:"from,omitempty"` // the branch that its undo left
	Created time.Time `json:"created"`
	Last    string    `json:"last"` // the start of its last message or answer
}

// MarkScope says which of the messages that leave a context get an awareness mark.
type MarkScope string

// The scopes. The empty one is none.
const (
	MarkNone      MarkScope = "none"
	MarkAddressed MarkScope = "addressed"
	MarkAll       MarkScope = "all"
)
