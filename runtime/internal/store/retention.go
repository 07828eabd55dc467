package store

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// retryWindow is how long an expired event is still recognised when a server sends it again.
const retryWindow = 30 * 24 * time.Hour

// Expire removes what had finished before a time, and leaves no copy of it in the files.
func (e *Eraser) Expire(ctx context.Context, before time.Time) error {
	return e.whileErasing(ctx, func() error {
		cutoff := before.UnixMilli()
		if err := e.sweep(ctx, []sweep{expiredEvents}, cutoff); err != nil {
			return err
		}
		if err := e.expireEntries(ctx, cutoff); err != nil {
			return err
		}
		if err := e.sweep(ctx, expiredRows, cutoff); err != nil {
			return err
		}
		if err := e.retireIdleChannels(ctx, cutoff); err != nil {
			return err
		}
		if err := e.sweep(ctx, []sweep{tombstones}, before.Add(-retryWindow).UnixMilli()); err != nil {
			return err
		}
		return e.scrub(ctx)
	})
}

// In these queries ?2 is the cutoff. What they find has finished for good, so it cannot come back into use meanwhile.

// finished holds for a conversation c that has stopped, and has had nothing to do since before the cutoff.
const finished = `(NOT c.live AND c.wake_ms IS NULL AND max(c.last_delivery_ms, c.last_turn_ms) < ?2
	AND c.id NOT IN (SELECT conversation FROM parked))`

// expiredEvents are the messages that wait for nothing.
var expiredEvents = sweep{
	`SELECT id FROM journal j WHERE id > ?1 AND accepted_ms < ?2 AND NOT erased AND NOT ` + isQueued + `
		AND id NOT IN (SELECT event FROM approvals WHERE due_ms IS NOT NULL)
		AND NOT EXISTS (SELECT 1 FROM parked WHERE kind = 'event' AND item = j.id) AND NOT EXISTS (
			SELECT 1 FROM deliveries d JOIN conversations c ON c.id = d.conversation WHERE d.event = j.id AND (
				d.state = 'parked' OR d.state = 'unread' AND (c.live OR c.wake_ms IS NOT NULL)
				OR EXISTS (SELECT 1 FROM turns WHERE id = d.turn AND outcome = 'running')))`,
	eraseTx.eraseEvent,
}

// expireEntries deletes the old entries that are in the context of no conversation but finished ones.
func (e *Eraser) expireEntries(ctx context.Context, cutoff int64) error {
	var last int64
	if err := e.s.read(ctx, func(c *sqldb.Conn) { last = c.Number(`SELECT max(id) FROM history`) }); err != nil {
		return err
	}
	inUse := make([]byte, last/8+1)
	err := e.eachPage(ctx, `SELECT id FROM conversations c WHERE id > ?1 AND NOT `+finished, []any{cutoff}, func(ids []int64) error {
		return e.s.read(ctx, func(c *sqldb.Conn) {
			for row := range c.Rows(contextsOf, encode(c, ids)) {
				var id int64
				if row(&id) && id <= last {
					inUse[id/8] |= 1 << (id % 8)
				}
			}
		})
	})
	if err != nil {
		return err
	}
	return e.eachPage(ctx, `SELECT id FROM history WHERE id > ?1 AND at_ms < ?2 AND id <= ?3`, []any{cutoff, last}, func(ids []int64) error {
		unused := slices.DeleteFunc(slices.Clone(ids), func(id int64) bool { return inUse[id/8]&(1<<(id%8)) != 0 })
		return e.eraseEach(ctx, unused, func(t eraseTx, id int64) { t.deleteEntries(`?`, id) })
	})
}

// contextsOf reads what readHistory does, from the head of each branch of some conversations, and from where a new fork
// would begin. A path ends at floor if its fork has a list of what it inherits, which counts unless a summary stands in for it.
const contextsOf = `WITH RECURSIVE
	starts AS (SELECT iif(b.present = 0, b.head, c.head) AS head, settled,
			iif(inherits IS NULL, 0, parent_upto) AS floor, iif(inherits IS NULL, 0, c.id) AS fork
		FROM json_each(?) j CROSS JOIN conversations c ON c.id = j.value LEFT JOIN branches b ON b.conversation = c.id),
	path (id, parent, since, floor, fork) AS (
		SELECT h.id, h.parent, h.since, floor, fork FROM starts CROSS JOIN history h ON h.id IN (head, settled) WHERE h.id > floor
		UNION
		SELECT h.id, h.parent, CASE WHEN p.since = 0 THEN h.since ELSE p.since END, floor, fork
		FROM path p JOIN history h ON h.id = p.parent WHERE p.parent >= p.since AND p.parent > floor)
	SELECT id FROM path
	UNION ALL
	SELECT i.value FROM (SELECT fork FROM starts WHERE head <= floor UNION SELECT fork FROM path WHERE parent <= floor AND since <= floor) f
	CROSS JOIN conversations c ON c.id = fork CROSS JOIN json_each(c.inherits) i ON true`

var expiredRows = []sweep{
	expiredData,
	{`SELECT id FROM approvals WHERE id > ?1 AND due_ms IS NULL AND decided_ms < ?2`, deleteFrom("approvals")},
	{ // A stored text stays while its conversation can read it: while an entry of its turn is in use.
		`SELECT x.id FROM texts x LEFT JOIN conversations c ON c.id = x.conversation WHERE x.id > ?1 AND x.at_ms < ?2
			AND (c.id IS NULL OR ` + finished + ` AND c.id NOT IN (` + sourcesInUse + `) OR x.turn <> 0 AND NOT EXISTS (SELECT 1 FROM history WHERE turn = x.turn)
				OR x.turn = 0 AND c.wake_ms IS NULL)`,
		deleteFrom("texts"),
	},
	{ // Origins, once no summary can have absorbed their entries.
		`SELECT entry FROM origins o WHERE entry > ?1 AND NOT EXISTS (SELECT 1 FROM history WHERE conversation = o.conversation)
			AND NOT EXISTS (SELECT 1 FROM conversations WHERE parent = o.conversation AND parent <> 0) AND o.conversation NOT IN (` + sourcesInUse + `)`,
		func(t eraseTx, entry int64) { t.Exec(`DELETE FROM origins WHERE entry = ?`, entry) },
	},
	{ // Conversations, except each one's last generation, from which the next is counted, and those that forks read.
		`SELECT id FROM conversations c WHERE id > ?1 AND ` + finished + ` AND NOT EXISTS (SELECT 1 FROM history WHERE conversation = c.id)
			AND EXISTS (SELECT 1 FROM conversations WHERE scope = c.scope AND owner = c.owner AND key = c.key AND generation > c.generation)`,
		func(t eraseTx, id int64) {
			t.Exec(`DELETE FROM bindings WHERE conversation = ?`, id)
			t.Exec(`DELETE FROM conversations WHERE id = ?`, id)
		},
	},
	{ // Turns, but for those in a trunk's context, whose outcomes say what a new fork inherits.
		`SELECT id FROM turns x WHERE id > ?1 AND outcome <> 'running' AND ended_ms < ?2 AND NOT (
			EXISTS (SELECT 1 FROM conversations WHERE id = x.conversation AND live AND scope = ` + strconv.Itoa(int(wasmabi.ScopeTrunk)) + `)
			AND EXISTS (SELECT 1 FROM history WHERE turn = x.id))`,
		deleteFrom("turns"),
	},
	{ // Moves, but for a hide while any version of its messages is left that it must keep out of quotes.
		`SELECT id FROM moves m WHERE id > ?1 AND at_ms < ?2 AND NOT (kind = 'hide' AND EXISTS (
			SELECT 1 FROM moved x CROSS JOIN journal e ON e.id = x.event CROSS JOIN journal j ON j.message_id = e.message_id AND j.channel = e.channel
			WHERE x.move = m.id AND NOT j.erased))`,
		eraseTx.deleteMove,
	},
	{
		`SELECT id FROM marks m WHERE id > ?1 AND NOT ` + unsentMark + ` AND (SELECT at_ms FROM mark_requests WHERE id = m.request) < ?2`,
		deleteFrom("marks"),
	},
	{`SELECT id FROM mark_requests r WHERE id > ?1 AND at_ms < ?2 AND NOT EXISTS (SELECT 1 FROM marks WHERE request = r.id)`, deleteFrom("mark_requests")},
	{ // Notices and closing prompts whose turn or conversation has gone.
		`SELECT d.id FROM deliveries d LEFT JOIN conversations c ON c.id = d.conversation WHERE d.event = 0 AND d.id > ?1
			AND (c.id IS NULL OR ` + finished + ` OR d.state <> 'unread' AND NOT EXISTS (SELECT 1 FROM turns WHERE id = d.turn))`,
		deleteFrom("deliveries"),
	},
	{ // Replies, but for posts from elsewhere that a live conversation has yet to read.
		`SELECT id FROM outbox o WHERE id > ?1 AND created_ms < ?2 AND state IN ('delivered', 'discarded')
			AND NOT (agent IS NOT NULL AND state = 'delivered' AND EXISTS (
				SELECT 1 FROM bindings b CROSS JOIN conversations c ON c.id = b.conversation
				WHERE b.channel = o.channel AND b.live AND b.seen < o.id AND c.agent = o.agent AND c.id <> o.conversation)
				AND id IN (SELECT id FROM outbox WHERE channel = o.channel AND agent = o.agent ORDER BY id DESC LIMIT ` + strconv.Itoa(maxPosted) + `))`,
		deleteFrom("outbox"),
	},
	{
		`SELECT DISTINCT unixepoch(day) FROM shares WHERE day < date(CAST(?2 AS INTEGER) / 1000, 'unixepoch') AND unixepoch(day) > ?1`,
		func(t eraseTx, day int64) { t.Exec(`DELETE FROM shares WHERE day = date(?, 'unixepoch')`, day) },
	},
	{ // Strangers, though not while they may be sent no code.
		`SELECT DISTINCT since_ms FROM people WHERE standing = 0 AND since_ms > ?1 AND since_ms < ?2`,
		func(t eraseTx, ms int64) {
			t.Exec(`DELETE FROM people WHERE standing = 0 AND since_ms = ? AND told_ms < ?`, ms, t.nowMS-people.CodePeriod.Milliseconds())
		},
	},
	{
		`SELECT DISTINCT until_ms FROM counters WHERE until_ms > ?1 AND until_ms < min(?2, unixepoch() * 1000)`,
		func(t eraseTx, ms int64) { t.Exec(`DELETE FROM counters WHERE until_ms = ?`, ms) },
	},
}

// retireIdleChannels takes the id and the label from each channel of which nothing else is left.
func (e *Eraser) retireIdleChannels(ctx context.Context, cutoff int64) error {
	var lastEvent, lastReply int64
	if err := e.s.read(ctx, func(c *sqldb.Conn) {
		lastEvent, lastReply = c.Number(`SELECT max(id) FROM journal`), c.Number(`SELECT max(id) FROM outbox`)
	}); err != nil {
		return err
	}
	const unused = `name <> '' AND digest IS NULL AND open = '' AND send_ms IS NULL AND coalesce(length(state), 0) = 0`
	return e.sweep(ctx, []sweep{{
		`SELECT id FROM channels WHERE id > ?1 AND ` + unused + ` AND id NOT IN (
			SELECT channel FROM journal WHERE NOT erased OR accepted_ms >= ?2 UNION SELECT channel FROM history
			UNION SELECT channel FROM outbox UNION SELECT channel FROM deliveries UNION SELECT channel FROM timers
			UNION SELECT channel FROM shares UNION SELECT channel FROM origins UNION SELECT channel FROM marks
			UNION SELECT b.channel FROM bindings b CROSS JOIN conversations c ON c.id = b.conversation WHERE NOT ` + finished + `)`,
		func(t eraseTx, id int64) {
			row := channelByID(t.Conn, id)
			if modulesKnow(t.Conn, row.Server, row.ID) || t.Number(`SELECT 1 FROM channels WHERE id = ?1 AND `+unused+`
				AND NOT EXISTS (SELECT 1 FROM journal WHERE id > ?2 AND channel = ?1)
				AND NOT EXISTS (SELECT 1 FROM outbox WHERE id > ?3 AND channel = ?1)`, id, lastEvent, lastReply) == 0 {
				return
			}
			t.Exec(`DELETE FROM conversations WHERE scope = ? AND owner = ?`, int64(wasmabi.ScopeChannel), owner(id, routestore.Identity{}))
			t.retire(row)
		},
	}, { // Their events' ids, which can contain a channel's.
		`SELECT id FROM journal WHERE id > ?1 AND accepted_ms < ?2 AND variant <> '` + hashedVariant + `'
			AND (SELECT digest FROM channels WHERE id = journal.channel) IS NOT NULL`,
		eraseTx.hashEvent,
	}}, cutoff)
}

// tombstones are erased events past the retry window. Those since a channel's oldest live conversation began stay, for
// a replay needs them to know its bindings, and so does the newest, from which the next id is counted.
var tombstones = sweep{
	`WITH oldest AS MATERIALIZED (SELECT b.channel, min(c.created_ms) AS ms FROM bindings b CROSS JOIN conversations c ON c.id = b.conversation
			WHERE b.channel > 0 AND b.live GROUP BY 1)
		SELECT j.id FROM journal j LEFT JOIN oldest ON oldest.channel = j.channel
		WHERE j.id > ?1 AND erased AND accepted_ms < ?2 AND j.id < (SELECT max(id) FROM journal) AND (ms IS NULL OR accepted_ms < ms)
			AND NOT EXISTS (SELECT 1 FROM marks WHERE event = j.id)`,
	func(t eraseTx, id int64) {
		t.Exec(`DELETE FROM decisions WHERE event = ?`, id)
		if subject := t.Number(`DELETE FROM versions WHERE event = ? RETURNING subject`, id); subject != 0 { // erased by format 1
			t.Exec(`DELETE FROM subjects WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM versions WHERE subject = ?1)`, subject)
		}
		t.Exec(`DELETE FROM journal WHERE id = ?`, id)
	},
}
