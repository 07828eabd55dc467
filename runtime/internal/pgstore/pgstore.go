// Package pgstore runs the store's statements on PostgreSQL, in one schema for each shard.
//
// dialect.go and plans.go translate a statement, for the tables of schema.sql. A session gathers statements and sends
// them together (wire.go) when an answer is needed. pgx makes the connections; the protocol's messages are then sent
// directly, because its own calls can neither read a result page by page nor run a query inside another.
package pgstore

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// Options say where a shard is.
type Options struct {
	Config *pgx.ConnConfig
	Schema string // which must exist before the first write
}

// A Shard is one store's place in a database. It is safe for concurrent use.
type Shard struct {
	config  *pgx.ConnConfig
	schema  string
	readers *pool
}

// New connects to nothing.
func New(o Options) *Shard {
	return &Shard{config: o.Config.Copy(), schema: o.Schema, readers: &pool{busy: make(chan struct{}, maxReaders)}}
}

// Writer returns the engine of the shard's leader. fence is a statement that runs first in each transaction that
// writes. If it fails, the store is lost.
func (s *Shard) Writer(fence string) store.Engine { return engine{s, fence} }

// Reader returns an engine that only reads.
func (s *Shard) Reader() store.Engine { return engine{shard: s} }

type engine struct {
	shard *Shard
	fence string
}

func (e engine) String() string { return "schema " + e.shard.schema }

func (e engine) Write(ctx context.Context) (sqldb.Session, error) {
	if e.fence == "" {
		return nil, errors.New("only the leader of a shard may write to it")
	}
	s := &session{shard: e.shard, ctx: ctx, fence: e.fence}
	if err := s.connect(); err != nil {
		return nil, &store.EngineError{Err: err}
	}
	return s, nil
}

func (e engine) Read(ctx context.Context) (sqldb.Session, error) {
	idle, err := e.shard.readers.take(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{shard: e.shard, ctx: ctx}
	if idle != nil {
		s.use(idle)
		s.mayRedial = true
	} else if err := s.connect(); err != nil {
		e.shard.readers.giveBack(nil)
		return nil, &store.EngineError{Err: err}
	}
	return s, nil
}

func (e engine) CloseIdle() {
	e.shard.readers.closeIdle(func(*connection) bool { return true })
}
