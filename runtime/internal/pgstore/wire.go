package pgstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

const (
	connectTimeout = 10 * time.Second
	// answerTimeout is long, since retention reads whole tables. silence.go ends a dead connection sooner.
	answerTimeout = 5 * time.Minute
	// socketBytes is what a socket surely takes while the server is not reading.
	socketBytes = 8 << 10
	keptBuffer  = 256 << 10
)

// Settings have each statement planned once, by indexes; plans.go says the rest. NOT IN is hashed only if the planner
// expects room for that, and is quadratic otherwise. A commit that is acknowledged must be on disk, whatever the default.
const Settings = `SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_memoize = off;
	SET hash_mem_multiplier = 256; SET jit = off; SET max_parallel_workers_per_gather = 0;
	SET client_encoding = 'UTF8'; SET standard_conforming_strings = on; SET idle_session_timeout = 0;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// A connection exchanges requests for their answers, and remembers which statements the server has prepared.
type connection struct {
	shard    *Shard
	socket   net.Conn
	pid      []byte // of the server's process, as text
	input    countingReader
	answers  *pgproto3.Frontend
	prepared map[string]*prepared // by their text
	out      []byte
	err      error // of encoding out
	unread   int   // exchanges whose answers no one waited for
	expiry   *time.Timer
}

type prepared struct {
	name      string
	sent      bool
	described bool
	columns   []uint32 // their types
}

func dial(ctx context.Context, shard *Shard) (*connection, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(shard.config.ConnectTimeout, connectTimeout))
	defer cancel()
	pg, err := pgconn.ConnectConfig(ctx, shard.config.Config.Copy())
	if err != nil {
		return nil, err
	}
	var results []*pgconn.Result
	// The pid is asked for, since a pooler greets with one of its own.
	setUp := `SELECT pg_backend_pid(); SET search_path = ` + pgx.Identifier{shard.schema}.Sanitize() + `; ` + Settings
	if encoding := pg.ParameterStatus("server_encoding"); encoding != "UTF8" {
		err = fmt.Errorf("the database's encoding is %s; create one with ENCODING 'UTF8'", encoding)
	} else if results, err = pg.Exec(ctx, setUp).ReadAll(); err == nil {
		err = pg.SyncConn(ctx)
	}
	if err != nil {
		_ = pg.Close(ctx) // err says more
		return nil, err
	}
	raw, err := pg.Hijack()
	if err != nil {
		return nil, errors.Join(err, pg.Close(ctx))
	}
	c := &connection{shard: shard, socket: raw.Conn, pid: results[0].Rows[0][0], prepared: map[string]*prepared{}}
	c.input.Reader, c.answers = raw.Conn, pgproto3.NewFrontend(&c.input, raw.Conn)
	return c, nil
}

// close says goodbye, so that the server logs no error. If that fails, the connection has ended already.
func (c *connection) close() {
	if c.expiry != nil {
		c.expiry.Stop()
	}
	_ = c.socket.SetDeadline(time.Now().Add(100 * time.Millisecond))
	goodbye, _ := new(pgproto3.Terminate).Encode(nil)
	_, _ = c.socket.Write(goodbye)
	_ = c.socket.Close()
}

func (c *connection) add(message pgproto3.FrontendMessage) {
	if c.err == nil {
		c.out, c.err = message.Encode(c.out)
	}
}

var allBinary = []int16{pgproto3.BinaryFormat}

func (c *connection) addRequest(r *request) {
	if r.prepared == nil || !r.suspended {
		p := c.prepared[r.sql]
		if p == nil {
			p = &prepared{name: "s" + strconv.Itoa(len(c.prepared))}
			c.prepared[r.sql] = p
		}
		if r.prepared = p; !p.sent {
			p.sent = true
			c.add(&pgproto3.Close{ObjectType: 'S', Name: p.name}) // an error may have come between Parse and Describe
			c.add(&pgproto3.Parse{Name: p.name, Query: r.sql})
			c.add(&pgproto3.Describe{ObjectType: 'S', Name: p.name})
		}
		if r.portal != "" {
			c.add(&pgproto3.Close{ObjectType: 'P', Name: r.portal})
		}
		c.add(&pgproto3.Bind{
			DestinationPortal: r.portal, PreparedStatement: p.name,
			ParameterFormatCodes: r.formats, Parameters: r.values, ResultFormatCodes: allBinary,
		})
	}
	c.add(&pgproto3.Execute{Portal: r.portal, MaxRows: uint32(r.limit)})
}

// exchange makes one round trip. A statement that the server refuses is returned with its error, and those behind it
// have not run. With any other error, nothing is known of any of them, and the connection is of no more use.
func (c *connection) exchange(requests []*request) (refused *request, err error) {
	for _, r := range requests {
		c.addRequest(r)
	}
	c.add(&pgproto3.Sync{})
	refused, err = c.watchedTrip(requests)
	for _, r := range requests {
		r.prepared.sent = r.prepared.described
	}
	return refused, err
}

// script makes a round trip for statements that return no rows.
func (c *connection) script(statements string) (refused *request, err error) {
	c.add(&pgproto3.Query{String: statements})
	return c.watchedTrip(nil)
}

// post sends a statement whose answer does not matter, and does not wait.
func (c *connection) post(statement string) error {
	c.add(&pgproto3.Query{String: statement})
	c.unread++
	return c.write()
}

func (c *connection) write() error {
	err := cmp.Or(c.err, c.socket.SetDeadline(time.Now().Add(answerTimeout)))
	if err == nil {
		_, err = c.socket.Write(c.out)
	}
	if c.out = c.out[:0]; cap(c.out) > keptBuffer {
		c.out = nil
	}
	return err
}

func (c *connection) roundTrip(requests []*request) (refused *request, err error) {
	if len(c.out) <= socketBytes {
		if err := c.write(); err != nil {
			return nil, err
		}
		return c.read(requests)
	}
	// The server stops reading while its answers are not read, so both must go on at once.
	if err := c.socket.SetDeadline(time.Now().Add(answerTimeout)); err != nil {
		return nil, err
	}
	written := make(chan error, 1)
	go func() {
		err := c.write()
		if written <- err; err != nil {
			_ = c.socket.Close() // which ends the read
		}
	}()
	if refused, err = c.read(requests); refused == nil && err != nil {
		_ = c.socket.Close() // which ends the write
	}
	if failure := <-written; failure != nil && !errors.Is(failure, net.ErrClosed) {
		return nil, failure
	}
	return refused, err
}

func (c *connection) read(requests []*request) (refused *request, refusal error) {
	for {
		message, err := c.answers.Receive()
		if err != nil {
			return nil, err
		}
		r := &script
		if len(requests) > 0 {
			r = requests[0]
		}
		switch m := message.(type) {
		case *pgproto3.ErrorResponse:
			if failure := pgconn.ErrorResponseToPgError(m); m.SeverityUnlocalized != "ERROR" || c.unread > 0 {
				return nil, failure
			} else if refused == nil {
				refused, refusal = r, failure
			}
		case *pgproto3.ReadyForQuery:
			if c.unread == 0 {
				return refused, refusal
			}
			c.unread--
		default:
			if c.unread == 0 && r != &script && r.receive(message) {
				requests = requests[1:]
			}
		}
	}
}

// script stands for the statements of a script, where one of them is refused.
var script request
