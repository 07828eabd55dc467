package pgstore

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// A lossyConn drops what is written to it, once it is told to.
type lossyConn struct {
	net.Conn
	drops *atomic.Bool
}

func (c lossyConn) Write(p []byte) (int, error) {
	if c.drops.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func TestASilentWriterIsLostAndASlowOneIsNot(t *testing.T) {
	config := pgtest.Config(t, pgtest.URL(t))
	defer func(usual time.Duration) { quietTime = usual }(quietTime)
	quietTime = 200 * time.Millisecond
	var dialed, drops atomic.Bool
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil || dialed.Swap(true) {
			return conn, err
		}
		return lossyConn{conn, &drops}, nil
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	writer, err := New(Options{Config: config, Schema: "absent"}).Writer(`SELECT 1`).Write(ctx)
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()

	writer.Begin()
	writer.Send(`SELECT 1 FROM pg_sleep(1)`, nil, 0)
	if err := writer.Commit(); err != nil {
		t.Fatal(err)
	}
	drops.Store(true)
	writer.Begin()
	if err := writer.Commit(); !errors.Is(err, store.ErrLost) || !errors.Is(err, errSilent) {
		t.Fatal(err)
	}
}
