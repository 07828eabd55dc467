package modules

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// A Host is the runtime as one module sees it. It is safe for concurrent use. State and timers belong to the module's
// name, and each lies in a scope: a channel, or the zero [Channel] for what all channels share.
//
// Host may gain methods, so a type can implement it only by embedding one.
type Host interface {
	Logger() *zap.Logger
	// Now is the time by which timers fall due.
	Now() time.Time
	// Secret returns 32 random bytes that stay the same for this module's name in this store.
	Secret() []byte
	Get(ctx context.Context, scope Channel, key string) (value []byte, found bool, err error)
	// List returns, in order of key, up to limit entries whose keys begin with prefix and sort behind after.
	List(ctx context.Context, scope Channel, prefix, after string, limit int) ([]Entry, error)
	// Commit applies a change whole or not at all, and returns once it is on disk.
	Commit(ctx context.Context, change Change) error
	// Connect connects a server that the module owns: it is closed when the module stops, unless a successor connects
	// it again.
	Connect(ctx context.Context, server mcpl.Server) error
	// Disconnect closes for good a server that the module owns.
	Disconnect(ctx context.Context, id string) error

	sealed()
}

// ErrQuota is returned for a [Change] that would take a module past its quota or its limit on timers.
var ErrQuota = errors.New("quota exceeded")

// An Entry is a key and its value.
type Entry struct {
	Key   string
	Value []byte
}

// A Change is the effects of one call.
type Change struct {
	Writes []Write
	Timers []Timer
	Events []Event
	// PolicyData, unless nil, replaces the policy's outside data: JSON of at most 256 KiB, or empty for none.
	PolicyData *[]byte
	// Quota, unless 0, is the most bytes that the module's keys, values and timers may hold afterwards, in all scopes.
	// A change that frees space is never refused.
	Quota int64
}

// A Write sets or deletes a key.
type Write struct {
	Scope  Channel
	Key    string
	Value  []byte
	Delete bool
}

// A Timer asks for a call of [Hooks].Timer. It replaces the timer of that name in its scope, and survives a restart.
// One that is set for less than a second ahead fires after a second, so that a module cannot spin the host.
type Timer struct {
	Scope Channel
	Name  string
	At    time.Time // the zero time cancels it
	Data  []byte
}

// An Event is journalled and routed like a server's message.
type Event struct {
	Place   Place  // zero for no channel
	ID      string // optional; a second event of this module with the same ID on the channel has no effect
	Content []content.Block
	Tags    []string
}
