package store

import (
	"fmt"
	"strconv"

	"github.com/ganglion-rt/ganglion/mcpl"
)

// A channel's id can be a phone number, and a message's id can contain it. So a channel that is forgotten, or of which
// all has expired, is retired: its row loses its name, and the next event of that name makes a new one. The old row's
// events still recognise a server's retries, by digests.

// hashedVariant marks an event whose message id has been replaced by a digest.
const hashedVariant = "\n"

func (t eraseTx) retire(row channelRow) {
	t.Exec(`DELETE FROM people WHERE server = ? AND standing + 0 = 0 AND author = (SELECT peer FROM channels WHERE id = ?)`, row.Server, row.id)
	t.Exec(`UPDATE channels SET name = ?, digest = ?, state = NULL, version = version + 1, bot_replies = 0, open = '', opening = 0,
		send_ms = NULL, raw_id = NULL, peer = '' WHERE id = ?`, fmt.Sprintf("(erased %d)", row.id), t.store.digest(row.Server, row.ID), row.id)
	t.Exec(`UPDATE descriptions SET label = '', platform = id WHERE channel = ?`, row.id) // the rows must still differ
	t.Exec(`DELETE FROM bindings WHERE channel = ?`, row.id)
	t.channels = channelCache{}
}

func hashedID(t *tx, id, variant string) string {
	return strconv.FormatInt(t.store.digest(id, variant), 16)
}

// hashEvent leaves of an erased event only what recognises a retry.
func (t eraseTx) hashEvent(event int64) {
	var id, variant string
	t.Row(`SELECT message_id, variant FROM journal WHERE id = ?`, event)(orEmpty(&id), &variant)
	if id != "" {
		id = hashedID(t.tx, id, variant)
	}
	t.Exec(`UPDATE journal SET message_id = ?, variant = ?, event_id = NULL, text = NULL WHERE id = ?`, orNull(id), hashedVariant, event)
	t.Exec(`DELETE FROM decisions WHERE event = ?`, event)
	t.Exec(`DELETE FROM versions WHERE event = ?`, event)
}

// retiredTry returns the event of a retired channel of which e is a retry, or 0.
func retiredTry(t *tx, server string, e *mcpl.Event) int64 {
	key := channelKey{server, e.Channel.ID}
	rows, known := t.channels.retired[key]
	if !known {
		rows = column[int64](t.Conn, `SELECT id FROM channels WHERE digest = ?`, t.store.digest(server, e.Channel.ID))
		t.channels.keepRetired(key, rows)
	}
	for _, row := range rows {
		if event := t.Number(`SELECT id FROM journal WHERE message_id = ?1 AND channel = ?3 AND variant = ?4
			UNION ALL SELECT id FROM journal WHERE message_id = ?2 AND channel = ?3 AND variant = ?5`,
			e.ID, hashedID(t, e.ID, e.Variant), row, e.Variant, hashedVariant); event != 0 {
			return event
		}
	}
	return 0
}
