package store

import (
	"context"
	"strconv"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// An operator may give a server's id to another endpoint, whose keys and ids then mean other things. Since the change
// may also be no more than a new version of the same server, a message that is the same in all is still a retry.

// SetEndpoint records what a server's id stands for. After a change, the old endpoint's unread events can no longer be
// replaced, and its deferred batches get their fallbacks.
func (s *Store) SetEndpoint(ctx context.Context, server, endpoint string) error {
	digest := s.digest(server, endpoint)
	var stored int64
	err := s.read(ctx, func(c *sqldb.Conn) { stored = c.Number(`SELECT digest FROM endpoints WHERE server = ?`, server) })
	if err != nil || stored == digest {
		return err
	}
	return s.write(ctx, func(t *tx) {
		t.Exec(`INSERT INTO endpoints VALUES (?, ?, 0) ON CONFLICT (server) DO UPDATE SET digest = excluded.digest, since = ?`, server, digest, t.lastID)
		if stored != 0 {
			t.Exec(`UPDATE versions INDEXED BY versions_open SET state = 'rendered' WHERE state <> 'closed' AND batch + 0 <> 0
				AND (SELECT server FROM subjects WHERE id = subject) = ?`, server)
		}
	})
}

// subject returns the name under which the subject of a coalesced event is stored.
func (d *door) subject(e *entrant) string {
	if d.since() == 0 {
		return e.Coalesce.Subject
	}
	return strconv.FormatInt(d.since(), 10) + " " + e.Coalesce.Subject
}

// collides reports whether an event only shares its id with one that an earlier endpoint sent.
func (d *door) collides(e *mcpl.Event, with int64) bool {
	return with <= d.since() && d.Number(`SELECT 1 FROM journal WHERE id = ? AND sent_ms IS NOT DISTINCT FROM ? AND (erased OR text = ? AND author_id IS NOT DISTINCT FROM ?)`,
		with, orNull(millis(e.Time)), content.JoinText(e.Content), orNull(e.AuthorID)) == 0
}
