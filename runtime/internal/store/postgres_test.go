package store_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/pgstore"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A site is an empty shard behind a proxy, with a fence whose epoch is 1.
type site struct {
	*pgstore.Shard
	*pgtest.Proxy
	t      *testing.T
	db     *pgx.Conn // goes round the proxy
	schema string
}

const fence = `SELECT check_epoch(1)`

func newSite(t *testing.T) *site {
	url := pgtest.URL(t)
	s := &site{t: t, Proxy: pgtest.NewProxy(t, url), db: pgtest.Connect(t, url), schema: pgtest.Schema(t, url)}
	s.Shard = shardAt(t, s.URL+"&password=the-password&application_name="+s.schema, s.schema)
	s.exec(`SET search_path = ` + s.schema + `; CREATE TABLE lease AS SELECT 1 AS epoch;
		CREATE FUNCTION check_epoch(own int) RETURNS void LANGUAGE plpgsql AS $$ BEGIN
			IF (SELECT epoch FROM lease FOR SHARE) <> own THEN RAISE 'deposed'; END IF;
		END $$`)
	return s
}

func (s *site) exec(statements string) { got(s.db.Exec(ctx, statements)) }

func (s *site) count(rows string) (n int) {
	must(s.t, s.db.QueryRow(ctx, `SELECT count(*) FROM `+rows).Scan(&n))
	return n
}

func (s *site) open() (*store.Store, error) { return store.OpenOn(ctx, s.Writer(fence), nil) }

func (s *site) lead() *rig { return start(s.t, s.open) }

func (s *site) follow() *store.Reader {
	reader := got(store.ReadOn(ctx, s.Reader()))
	s.t.Cleanup(func() { _ = reader.Close() })
	return reader
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("waited in vain for ", what)
		}
	}
}

func awaitConnections(t *testing.T, db *pgx.Conn, application string, want int) {
	t.Helper()
	await(t, fmt.Sprint(want, " connections"), func() bool {
		var n int
		must(t, db.QueryRow(ctx, `SELECT count(*) FROM pg_stat_activity WHERE application_name = $1`, application).Scan(&n))
		return n == want
	})
}

func says(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "the-password") {
		t.Fatalf("got %v, want an error with %q and no password", err, words)
	}
}

func (r *rig) try(text string) error {
	_, err := r.Journal.Admit(ctx, "chat", []mcpl.Event{event("a", text)})
	return err
}

// isLost checks that a write has failed for the store's loss, and that all else agrees.
func (r *rig) isLost(err error, why string) {
	r.t.Helper()
	<-r.Lost()
	for _, err := range []error{err, r.Err(), r.WriteFailure(), r.try("later"), r.Outbox.Delivered(ctx, new(store.Unsent))} {
		if !errors.Is(err, store.ErrLost) || !strings.Contains(err.Error(), why) {
			r.t.Fatalf("got %v, want the loss of the store for %q", err, why)
		}
	}
	must(r.t, r.Close())
}

func TestDeposedWriterChangesNothing(t *testing.T) {
	s := newSite(t)
	r := s.lead()
	must(t, errors.Join(r.try("first"), r.Err()))
	s.exec(`UPDATE lease SET epoch = 2`)
	r.isLost(r.SetQuiesced(ctx, true), "deposed") // which is sent with its commit, in one trip
	shows(t, []int{s.count(`journal`), s.count(`meta WHERE quiesced`)}, "[1 0]")
}

func TestFenceComesBeforeAMigrationAndAnImport(t *testing.T) {
	s := newSite(t)
	s.exec(`UPDATE lease SET epoch = 2`)
	_, err := s.open()
	says(t, err, "deposed")
	says(t, store.Import(ctx, s.Writer(fence), releasedFile(t)), "deposed")
	_, err = store.OpenOn(ctx, s.Reader(), nil)
	says(t, err, "only the leader")
	shows(t, s.count(`pg_tables WHERE schemaname = current_schema`), "1")
}

func TestWriteWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	s := newSite(t)
	r := s.lead()
	r.route(event("a", "wake"))
	turn := r.begin(r.inbox(1))
	dropped := s.DropNextCommit()
	r.isLost(r.Turns.Commit(ctx, turn, &conversation.Step{Posts: postTo("a", "once"), End: ended}), "connection")
	<-dropped
	shows(t, []any{s.count(`outbox`), s.lead().inbox(1).Turn}, "[1 <nil>]")
}

func TestWriterNeverReconnectsAndAReaderDoes(t *testing.T) {
	s := newSite(t)
	r, reader := s.lead(), s.follow()
	s.Cut()
	s.Restore()
	shows(t, len(got(reader.Policies(ctx))), "1") // on a connection that ended while it was idle
	r.isLost(r.try("hello"), "connection")

	s.Cut()
	_, err := reader.Policies(ctx)
	says(t, err, s.schema)
	_, err = s.open()
	says(t, err, "connect")
	s.Restore()
	shows(t, len(got(reader.Policies(ctx))), "1")
}

func TestAbandonEndsWhatHangsOnTheNetwork(t *testing.T) {
	s := newSite(t)
	r := s.lead()
	s.exec(`BEGIN; LOCK lease, policies`)
	failures := make(chan error)
	go func() { failures <- r.try("hangs") }()
	go func() { _, err := r.Policies(ctx); failures <- err }()
	await(t, "both to hang", func() bool {
		return s.count(`pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid))`) == 2
	})
	s.Stall()
	r.Abandon(errors.New("the lease has ended"))
	says(t, <-failures, "the lease has ended")
	r.isLost(<-failures, "the lease has ended")
}

func TestReadAndOpenEndWithTheirContexts(t *testing.T) {
	s := newSite(t)
	r := s.lead()
	s.Stall()
	brief, cancel := context.WithTimeout(ctx, 20*time.Millisecond)
	defer cancel()
	_, readErr := r.Policies(brief)
	_, openErr := store.OpenOn(brief, s.Writer(fence), nil)
	shows(t, []bool{errors.Is(readErr, context.DeadlineExceeded), errors.Is(openErr, context.DeadlineExceeded)}, "[true true]")
	s.Restore()
	shows(t, []any{len(got(r.Policies(ctx))), r.try("hello")}, "[1 <nil>]")
}

func TestReaderOpensBeforeTheTablesAndRefusesNewerOnes(t *testing.T) {
	s := newSite(t)
	reader := s.follow()
	_, err := reader.Policies(ctx)
	shows(t, errors.Is(err, store.ErrEmpty), "true")
	r := s.lead()
	r.route(event("a", "hello"))
	seeds := func(of *store.Reader) (seeds []uint64) {
		routings, _, err := of.Routings(ctx)
		must(t, err)
		for routing, err := range routings {
			seeds = append(seeds, got(routing, err).Seed)
		}
		return seeds
	}
	shows(t, seeds(reader), fmt.Sprint(seeds(r.Reader)))

	s.exec(`UPDATE store_format SET version = 99; ALTER TABLE policies RENAME TO others`)
	_, readErr := reader.Policies(ctx)
	_, followErr := store.ReadOn(ctx, s.Reader())
	_, leadErr := s.open()
	for _, err := range []error{readErr, followErr, leadErr, store.Import(ctx, s.Writer(fence), releasedFile(t))} {
		says(t, err, "its format is 99, from a newer release")
	}
}

func TestRefusedStatementFailsOnlyItsOwnChange(t *testing.T) {
	s := newSite(t)
	r := s.lead()
	s.exec(`ALTER TABLE server_state ADD CHECK (server NOT LIKE 'bad%')`)
	s.SetDelay(time.Millisecond) // so that groups gather
	var writers sync.WaitGroup
	for i := range 40 {
		writers.Go(func() {
			server := fmt.Sprint([]string{"bad", "good", "good", "good"}[i%4], i)
			if err := r.SetServerState(ctx, server, "", nil); (err != nil) != (i%4 == 0) {
				t.Errorf("%s: %v", server, err)
			}
		})
	}
	writers.Wait()
	shows(t, []any{s.count(`server_state`), r.WriteFailure()}, "[30 <nil>]")
}

func TestStepIsTriedAgainWhileTheDatabasesDiskIsFull(t *testing.T) {
	s := newSite(t)
	r := s.lead()
	r.route(event("a", "wake"))
	turn := r.begin(r.inbox(1))
	s.exec(`CREATE FUNCTION is_full() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
		CREATE TRIGGER is_full BEFORE INSERT ON outbox EXECUTE FUNCTION is_full()`)
	done := make(chan error, 1)
	go func() {
		done <- r.Turns.Commit(ctx, turn, &conversation.Step{Entries: []conversation.Entry{said(record.EntryAssistant, "once")}, Posts: postTo("a", "once"), End: ended})
	}()
	await(t, "the failure", func() bool { return r.WriteFailure() != nil })
	s.exec(`DROP TRIGGER is_full ON outbox`)
	must(t, <-done)
	await(t, "the recovery", func() bool { return r.WriteFailure() == nil })
	shows(t, []any{s.count(`outbox`), r.context(1)}, "[1 wake, once]")
}

func TestIDThatAnIndexMightNotTakeIsRefusedAtOnce(t *testing.T) {
	r := newSite(t).lead()
	e := event("a", "wake")
	e.Thread = strings.Repeat("t", 5000)
	_, err := r.Journal.Submit(ctx, "app", store.FromLocal, e)
	says(t, err, "5000 bytes, and in a cluster the limit is 1024")
}

func TestManyShardsReadOnFewConnections(t *testing.T) {
	s := newSite(t)
	must(t, s.lead().Close())
	var readers []*store.Reader
	for range 50 {
		readers = append(readers, got(store.ReadOn(ctx, shardAt(t, s.URL, s.schema).Reader())))
	}
	var reading sync.WaitGroup
	for _, reader := range slices.Repeat(readers, 3) {
		reading.Go(func() { got(reader.Policies(ctx)) })
	}
	reading.Wait()
	await(t, "at most 32 connections", func() bool { return s.Connections() <= 32 })
	shows(t, s.Connections() > 16, "true") // so they have not simply expired
	for _, reader := range readers {
		must(t, reader.Close())
	}
	await(t, "no connection", func() bool { return s.Connections() == 0 })
}

func TestTripsOfATurnDoNotGrowWithItsStatements(t *testing.T) {
	for _, n := range []int{1, 20} {
		s := newSite(t)
		r := s.lead()
		r.converse(1, "first")
		var trips []string
		count := func(name string, work func()) {
			before := s.Trips()
			work()
			trips = append(trips, fmt.Sprint(name, " ", s.Trips()-before))
		}
		events := crowd(n, 1)
		for i := range events {
			events[i].Channel.ID = "c1"
		}
		count("admit", func() { r.admit(events...) })
		r.route()
		var in conversation.Inbox
		count("inbox", func() { in = r.inbox(1) })
		var turn *conversation.Turn
		count("begin", func() { turn = r.begin(in) })
		count("end", func() {
			must(t, r.Turns.Commit(ctx, turn, &conversation.Step{
				Entries: slices.Repeat([]conversation.Entry{said(record.EntryAssistant, "reply")}, n),
				Spent:   &conversation.Spent{}, Posts: postTo("c1", make([]string, n)...), End: ended,
			}))
		})
		count("confirm", func() { must(t, r.Outbox.Delivered(ctx, got(r.Outbox.Work(ctx, 1)).Reply)) })
		count("story", func() { got(r.Story(ctx, 1)) })
		shows(t, strings.Join(trips, ", "), "admit 3, inbox 3, begin 4, end 3, confirm 2, story 5")
	}
}
