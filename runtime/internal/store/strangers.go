package store

import (
	"context"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// An author who passed the door may be a stranger by the time that their message is read: after an unpairing, a change
// of the rules, or an upgrade. So what no model has read yet is judged again.

// ofStrangers returns those of the events that a query gives whose authors are strangers now.
func ofStrangers(c *sqldb.Conn, rules *people.Rules, events string, args ...any) (ids []int64) {
	for row := range c.Rows(`SELECT j.id, c.server, c.name, j.author_id FROM journal j CROSS JOIN channels c ON c.id = j.channel
		WHERE j.id IN (`+events+`) AND j.author_id IS NOT NULL AND NOT j.exempt AND c.name <> '' AND NOT instr(coalesce(j.tags, ''), 'chat:from-self')
			AND NOT EXISTS (SELECT 1 FROM people WHERE server = c.server AND author = j.author_id AND standing <> 0)`, args...) {
		var id int64
		var server, channel, author string
		if row(&id, &server, &channel, &author); rules.Standing(server, author) == people.Stranger && !rules.Opens(server, channel) {
			ids = append(ids, id)
		}
	}
	return ids
}

func isStrangers(c *sqldb.Conn, rules *people.Rules, event int64) bool {
	return ofStrangers(c, rules, `?`, event) != nil
}

// holdUnread holds strangers' messages that are queued or unread. A parked one is judged when it is retried.
func (p People) holdUnread(ctx context.Context) error {
	var events []int64
	err := p.s.read(ctx, func(c *sqldb.Conn) {
		events = ofStrangers(c, p.s.people.Load(), `SELECT event FROM queue
			UNION ALL SELECT event FROM deliveries WHERE state = 'unread' AND due_ms IS NULL
			UNION ALL SELECT event FROM deliveries WHERE state = 'unread' AND due_ms IS NOT NULL`)
	})
	if err != nil {
		return err
	}
	return p.s.inBatches(ctx, events, holdIfStrangers, nil)
}

// holdIfStrangers takes a stranger's message out of the queue and the inboxes. It then waits for its author as at the
// door, unless a conversation keeps it, which would be given it twice.
func holdIfStrangers(t *tx, event int64) {
	if !isStrangers(t.Conn, t.store.people.Load(), event) {
		return
	}
	unqueue(t, event)
	for _, of := range column[int64](t.Conn, `DELETE FROM deliveries WHERE event = ? AND state = 'unread' RETURNING conversation`, event) {
		t.scheduleTurn(of)
	}
	var server, author, name, joined string
	if t.Row(`SELECT c.server, j.author_id, j.author_name, j.tags FROM journal j CROSS JOIN channels c ON c.id = j.channel
		WHERE j.id = ?1 AND NOT EXISTS (SELECT 1 FROM deliveries WHERE event = ?1)`, event)(&server, &author, orEmpty(&name), orEmpty(&joined)) {
		tags := slices.DeleteFunc(splitTags(joined), func(t string) bool { return t == tag.Admin })
		t.Exec(`UPDATE journal SET held = 1, tags = ? WHERE id = ?`, orNull(strings.Join(tags, "\n")), event)
		giveCode(t, server, author, name, tags)
	}
}
