package store

import (
	"context"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const (
	maxMarkAttempts = 3
	markRetryWait   = 2 * time.Second // for each attempt so far
)

// A Mark is one call to be made.
type Mark struct {
	id                       int64
	attempts                 int
	Server, Channel, Message string
	Remove                   bool
}

// MarkResult is what came of a call.
type MarkResult int

// The results.
const (
	MarkConfirmed MarkResult = iota
	MarkRefused
	MarkUnanswered
	MarkNotSent
)

// Due says when each server that has unsent marks is next to be sent one.
func (ms Marks) Due(ctx context.Context) (due map[string]int64, err error) {
	due = map[string]int64{}
	err = ms.s.read(ctx, func(c *sqldb.Conn) {
		for row := range c.Rows(`SELECT server, min(due_ms) FROM marks WHERE ` + unsentMark + ` GROUP BY server`) {
			var server string
			var atMS int64
			row(&server, &atMS)
			due[server] = atMS
		}
	})
	return due, err
}

// Begin records that a server's next call is about to leave, and returns it, or nil if none is due. A server is sent one
// call at a time, so one that is found as sending was cut off by a crash.
func (ms Marks) Begin(ctx context.Context, server string) (next *Mark, err error) {
	err = ms.s.write(ctx, func(t *tx) {
		for next = nil; next == nil; {
			m := Mark{Server: server}
			if !t.Row(`SELECT m.id, m.attempts, m.remove, iif(c.digest IS NULL, c.name, NULL), j.message_id
				FROM marks m JOIN channels c ON c.id = m.channel LEFT JOIN journal j ON j.id = m.event
				WHERE m.server = ? AND m.`+unsentMark+` AND m.due_ms <= ? ORDER BY m.due_ms, m.id LIMIT 1`, server, t.nowMS)(
				&m.id, &m.attempts, &m.Remove, orEmpty(&m.Channel), orEmpty(&m.Message)) {
				return
			}
			switch {
			case m.Channel == "" || m.Message == "": // it has been forgotten, or has expired
				t.Exec(`DELETE FROM marks WHERE id = ?`, m.id)
			case m.attempts >= maxMarkAttempts:
				giveUpMark(t, &m, "unknown", "the host stopped before its last attempt was answered")
			default:
				t.Exec(`UPDATE marks SET state = 'sending', attempts = attempts + 1, unanswered = unanswered + 1 WHERE id = ?`, m.id)
				m.attempts, next = m.attempts+1, &m
			}
		}
	})
	return next, err
}

// End records what came of a call. One that has been dropped meanwhile is not made again.
func (ms Marks) End(ctx context.Context, m *Mark, result MarkResult, why string) error {
	return ms.s.writeUntilStored(ctx, func(t *tx) {
		var state string
		t.Row(`UPDATE marks SET unanswered = unanswered - ?, attempts = attempts - ? WHERE id = ? RETURNING state`,
			result != MarkUnanswered, result == MarkNotSent, m.id)(&state)
		switch {
		case result == MarkConfirmed:
			t.Exec(`UPDATE marks SET state = 'done' WHERE id = ?`, m.id)
		case state != "sending":
		case result == MarkNotSent:
			t.Exec(`UPDATE marks SET state = 'queued' WHERE id = ?`, m.id)
		case result == MarkRefused:
			giveUpMark(t, m, "failed", why)
		case m.attempts >= maxMarkAttempts:
			giveUpMark(t, m, "unknown", why)
		default:
			t.Exec(`UPDATE marks SET state = 'queued', due_ms = ? WHERE id = ?`, t.nowMS+int64(m.attempts)*markRetryWait.Milliseconds(), m.id)
		}
	})
}

func giveUpMark(t *tx, m *Mark, state, why string) {
	t.Exec(`UPDATE marks SET state = ? WHERE id = ?`, state, m.id)
	t.emit(trace.Event{Kind: trace.MarkFailed, Server: m.Server, Channel: m.Channel, MessageID: m.Message, Outcome: state, Error: text.Clip(why, maxField)})
}
