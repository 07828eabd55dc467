package pgstore

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/ganglion-rt/ganglion/internal/backoff"
)

// One connection can go silent while the others work, as when a firewall forgets it. A timeout cannot tell that from a
// slow statement, so the server is asked on another connection whether it is still working.

// quietTime is how long a round trip goes unwatched, and the least time between two questions to the server.
var quietTime = 2 * time.Second

const (
	maxQuietTime = 30 * time.Second
	// slowLinkRate, in bytes a second, gives a large request time to arrive.
	slowLinkRate = 128 << 10
)

var errSilent = errors.New("it went silent, though the server answers on another")

// A countingReader counts the reads that have returned.
type countingReader struct {
	io.Reader
	reads atomic.Int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	defer r.reads.Add(1)
	return r.Reader.Read(p)
}

// watchedTrip is roundTrip, but closes the connection if it goes silent.
func (c *connection) watchedTrip(requests []*request) (refused *request, err error) {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	defer time.AfterFunc(quietTime+time.Duration(len(c.out)/slowLinkRate)*time.Second, func() {
		if c.awaitSilence(ctx) {
			cancel(errSilent)
			_ = c.socket.Close() // which ends the round trip
		}
	}).Stop()
	if refused, err = c.roundTrip(requests); err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return refused, err
}

// awaitSilence reports true once the server has twice been found not working, and nothing has arrived in between.
func (c *connection) awaitSilence(ctx context.Context) bool {
	for pause, idleAt := quietTime, int64(-1); ; {
		switch reads := c.input.reads.Load(); {
		case !c.serverIsIdle(ctx):
			pause, idleAt = min(2*pause, maxQuietTime), -1
		case idleAt == c.input.reads.Load():
			return ctx.Err() == nil
		default:
			pause, idleAt = quietTime, reads
		}
		if backoff.Sleep(ctx, pause) != nil {
			return false
		}
	}
}

// serverIsIdle reports whether the connection's process is known to be gone, or to wait for its client.
func (c *connection) serverIsIdle(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	other, err := pgconn.ConnectConfig(ctx, c.shard.config.Config.Copy())
	if err != nil {
		return false
	}
	defer other.Close(ctx)
	working := other.ExecParams(ctx, `SELECT 1 FROM pg_stat_activity WHERE pid = $1 AND wait_event_type IS DISTINCT FROM 'Client'`,
		[][]byte{c.pid}, nil, nil, nil).Read()
	return working.Err == nil && len(working.Rows) == 0
}
