// Package cluster says what a runtime needs of a database that it shares with other nodes. Package postgres provides it,
// so that only its users link the driver.
//
// A node joins a [Shard] and is then a [Member] of it. One member at a time holds a [Term] as the leader, and the others
// send it their calls.
package cluster

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// ErrLeaderLost is the error of a call whose outcome is unknown.
var ErrLeaderLost = errors.New("the leader or the database was lost, so the call may or may not have taken effect")

// A Shard is one runtime's data in a database. It owns no resources.
type Shard interface {
	// Join connects, and creates the shard if need be. ctx bounds only that.
	Join(ctx context.Context, self Self) (Member, error)
	// Records opens a reader that needs no member, and outlasts outages.
	Records(ctx context.Context) (*store.Reader, error)
	// Same reports whether another shard was made from the same settings.
	Same(other Shard) bool
	Secrets() []string
}

// Self is what a node joins with.
type Self struct {
	// Errand, if set, names the one job for which the node joins. It then leaves its name free for a host.
	Errand  string
	Version string
	Config  Digests
	Log     *zap.Logger
	// Hear is given the events of another node that leads. It must not block.
	Hear func(*trace.Event)
}

// Digests has a digest for each part of a configuration, by the part's name.
type Digests map[string]string

// A Member is a node's place in a shard. It reconnects by itself, and is safe for concurrent use.
type Member interface {
	// Vacant has a value whenever the lease may be free.
	Vacant() <-chan struct{}
	// Lead takes the lease if it is free, and otherwise returns nil. Any earlier term must have been resigned.
	Lead(ctx context.Context) (Term, error)
	// Call has the leader answer a request, which runs at most once. It waits through a failover for a leader to take the
	// request. With any error but [ErrLeaderLost] or that of ctx, the request has not run.
	Call(ctx context.Context, request []byte) ([]byte, error)
	// Nodes lists the members that are alive, by name.
	Nodes(ctx context.Context) ([]Node, error)
	// Configure replaces the digests that the node joined with.
	Configure(Digests)
	// Leave frees the node's name, and closes its connections.
	Leave()
}

// A Node is a member as the others see it.
type Node struct {
	Name, Version string
	Config        Digests
	Seen          time.Time
	Leads, Self   bool
}

// A Term is the time for which a member holds the lease.
type Term interface {
	// Engine writes only while no later term has begun.
	Engine() store.Engine
	// Context ends with the term, and its cause says why.
	Context() context.Context
	// Err returns that cause. It reads the clock, so it is right even in a process that has just been thawed.
	Err() error
	// Reconnected has a value after an outage that the term has outlasted, which the writer may not have.
	Reconnected() <-chan struct{}
	// Serve answers calls until ctx ends, and waits for its handlers.
	Serve(ctx context.Context, handle func(ctx context.Context, request []byte) []byte)
	// Tell passes an event to the other members, if it can do so without waiting.
	Tell(*trace.Event)
	// Resign ends the term, and lets another member lead at once. It may be called more than once.
	Resign()
}
