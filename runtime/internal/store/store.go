// Package store is the runtime's only truth: one SQLite file in the data directory, or the same tables in an [Engine].
// Each state change is one method and one transaction. Its statements serve both, so they keep to what package pgstore
// translates.
//
// One goroutine writes, and commits whatever has gathered as a group, so that many changes share an fsync. Once a
// change is on disk the store reports it as trace events, and signals whoever has new work. The file names follow the
// way of a message: journal, routing, delivery, schedule, inbox, seal, turns, outbox. migrations/ describes the tables.
//
// A read is a function of a connection. A write is a function or a method of a [tx], or of the type that embeds one for
// its sort of change: [door], [routingTx], [turnTx], [approvalTx], [versionTx], [moveTx] or [eraseTx].
//
// The store holds rows, and decides nothing: package wake gives the gate's verdicts, package conversation a turn's
// steps, and package cause the sentences for the codes that are stored.
package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/internal/spans"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// ErrLocked is returned when another runtime has the data directory.
var ErrLocked = errors.New("another process or runtime is using it")

// A Listener hears of committed changes. It is called on the writer's goroutine, and must not block or use the store.
type Listener interface {
	// Upgrading says how many rows of an older store have been migrated. It is called during [Open].
	Upgrading(done, total int64)
	Emit(*trace.Event)
	EventsQueued(routestore.Queue)
	TimersChanged()
	TurnsDue()
	// Delivered says that a conversation has been given a message, or one that was parked. It comes before the events of
	// that change.
	Delivered(conversation int64)
	ApprovalsDue()
	SendsDue(server string)
	ModuleTimersChanged(module string)
	// Forgot says that a conversation's running turn has been changed, or with 0 that histories have been.
	Forgot(conversation int64)
}

// A Store is safe for concurrent use. Each of its parts serves one part of the runtime.
type Store struct {
	*Reader
	Journal   Journal
	Routing   Routing
	Channels  Channels
	Turns     Turns
	Outbox    Outbox
	Modules   Modules
	People    People
	Moves     Moves
	Marks     Marks
	Approvals Approvals
	Schedules Schedules
	Eraser    *Eraser
	// Secrets are taken out of each post as it is stored. It may be set before the store's first use.
	Secrets *redact.Set
	// Spans, if set before then, gives each event that is admitted a trace to be stored with.
	Spans *spans.Tracer

	lock     *flock.Flock
	listener Listener
	gate     atomic.Pointer[wake.Gate]
	people   atomic.Pointer[people.Rules]
	sharing  atomic.Pointer[TrunkSharing]
	data     atomic.Pointer[routestore.Data] // a copy of the policy's
	backlog  backlog
	loss     loss
	// The writer's queueMS and setBackFromMS, as last committed.
	latestMS, setBackFromMS atomic.Int64

	writer *writer
	close  func() error
}

// Open takes a data directory for this process, and creates or upgrades the store in it. ctx bounds only an upgrade.
// listener may be nil.
func Open(ctx context.Context, dir string, listener Listener) (*Store, error) {
	lock, err := Lock(dir)
	if err != nil {
		return nil, err
	}
	reader, err := newReader(dir, "ro")
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}

	s := newStore(reader, listener)
	s.lock = lock
	return s.start(s.openWriter(ctx))
}

// Lock takes a data directory for this process, and creates it if need be.
func Lock(dir string) (*flock.Flock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetPermissions(0o600))
	if locked, err := lock.TryLock(); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("data directory %s: %w", dir, ErrLocked)
	}
	return lock, nil
}

func newStore(reader *Reader, listener Listener) *Store {
	s := &Store{Reader: reader, listener: listener, loss: loss{done: make(chan struct{})}}
	s.writer, s.Eraser = newWriter(s), &Eraser{s: s, erasing: make(chan struct{}, 1)}
	s.Journal, s.Routing, s.Channels, s.Turns, s.Outbox = Journal{s}, Routing{s}, Channels{s}, Turns{s}, Outbox{s}
	s.Modules, s.People, s.Moves, s.Marks = Modules{s}, People{s}, Moves{s}, Marks{s}
	s.Approvals, s.Schedules = Approvals{s}, Schedules{s}
	s.people.Store(new(people.Rules))
	s.SetTrunkSharing(func(routestore.Identity, wasmabi.Channel) bool { return false })
	open, _ := wake.Compile(gate.Config{}) // the zero Config has no mistakes
	s.SetGate(open)
	return s
}

// start runs the writer, unless opening it has failed.
func (s *Store) start(err error) (*Store, error) {
	if err != nil {
		return nil, errors.Join(s.describe(err), s.release())
	}
	s.close = sync.OnceValue(func() error {
		close(s.writer.closing)
		<-s.writer.stopped
		return s.release()
	})
	go s.writer.run()
	return s, nil
}

func (s *Store) openWriter(ctx context.Context) error {
	// SQLite would create the file readable by all, and gives its other files the mode of this one.
	file, err := os.OpenFile(s.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	db, err := sqldb.File(s.path, "rw")
	if err != nil {
		return err
	}
	t := &s.writer.tx
	c := t.Conn
	if err := c.Connect(db); err != nil {
		return err
	}
	format := checkFormat(c)
	c.Script(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
		PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 33554432; PRAGMA cache_size = -8000`)
	migrate(ctx, t, format, func(done, total int64) {
		if s.listener != nil {
			s.listener.Upgrading(done, total)
		}
	})
	vacuum(ctx, c)
	c.Script(`PRAGMA temp_store = MEMORY`)
	c.Exec(`UPDATE meta SET quiesced = 0 WHERE false`) // SQLite opens a file that it may not write, and says so only now

	s.load()
	return c.Err()
}

// load reads what the writer keeps in memory.
func (s *Store) load() {
	t := &s.writer.tx
	c := t.Conn
	if !c.Row(`SELECT secret FROM meta`)(&s.secret) {
		c.Fail(sqldb.ErrDamaged)
	}
	t.lastID = c.Number(`SELECT max(coalesce((SELECT max(id) FROM journal), 0),
		coalesce((SELECT max(position) FROM queue), 0))`)
	loadClock(t)
	s.backlog.load(c)
}

// Close waits for the change in progress, and gives up the directory.
func (s *Store) Close() error { return s.close() }

// release closes the writer last, so that it folds the write-ahead log into the file.
func (s *Store) release() error {
	errs := []error{s.Reader.Close(), s.writer.tx.Close()}
	if s.lock != nil {
		errs = append(errs, s.lock.Close())
	}
	return errors.Join(errs...)
}

// SetGate sets the gate that deliveries and turns pass from now on.
func (s *Store) SetGate(g *wake.Gate) { s.gate.Store(g) }
