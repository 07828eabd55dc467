package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"html"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

var originsTable = sqldb.NewTable("origins", "conversation, turn, channel, reply", "entry, event, author, message", "")

// digest stands for an id where the id itself must not be stored. It is 0 if the first part is empty.
func (r *Reader) digest(parts ...string) int64 {
	if parts[0] == "" {
		return 0
	}
	input := append(make([]byte, 0, 128), r.secret...)
	for _, part := range parts {
		input = append(binary.AppendUvarint(input, uint64(len(part))), part...)
	}
	sum := sha256.Sum256(input)
	return int64(binary.LittleEndian.Uint64(sum[:]))
}

// noteOrigin records whose words an entry shows, so that it can be forgotten with them.
func (t turnTx) noteOrigin(b *branch, entry int64, from *conversation.Arrival) {
	var reply int64
	switch from.Kind {
	case conversation.ArrivalPosted:
		reply = from.ID
	case conversation.ArrivalUndelivered, conversation.ArrivalResent:
		reply = t.Number(`SELECT reply FROM deliveries WHERE id = ?`, from.ID)
	}
	if from.Event != 0 || reply != 0 {
		t.InsertLater(originsTable, b.conversation, b.turn, from.ChannelRow, reply,
			entry, from.Event, t.store.digest(from.Author()), t.store.digest(from.MessageID))
	}
}

// wasErased reports whether an arrival has been erased since it was read.
func wasErased(c *sqldb.Conn, a *conversation.Arrival) bool {
	if a.Kind == conversation.ArrivalPosted {
		return c.Number(`SELECT 1 FROM outbox WHERE id = ?`, a.ID) == 0
	}
	return a.Event != 0 && c.Number(`SELECT 1 FROM journal WHERE id = ? AND NOT erased`, a.Event) == 0
}

// noteOrigins gives the messages of format 1 their origins. Where an event has expired, the entry's frame names it,
// and is all that shows who has had a reply.
func (u *upgrade) noteOrigins(after, last int64) {
	var asked [][]any
	for row := range u.Rows(`SELECT h.id, h.conversation, h.turn, h.channel, c.server, coalesce(j.id, 0), j.author_id, j.message_id,
			CASE WHEN j.id IS NULL THEN substr(h.message ->> '$.content[0].text', 1, 8192) END
		FROM history h CROSS JOIN channels c ON c.id = h.channel
		LEFT JOIN deliveries d ON d.id = h.delivery AND d.conversation = h.conversation AND (d.turn = h.turn OR h.hidden)
		LEFT JOIN journal j ON j.id = d.event AND NOT j.erased WHERE h.id > ? AND h.id <= ? AND h.kind = 'message'`, after, last) {
		var entry, of, turn int64
		var from conversation.Arrival
		var framed string
		row(&entry, &of, &turn, &from.ChannelRow, &from.Channel.Server, &from.Event, orEmpty(&from.AuthorID), orEmpty(&from.MessageID), orEmpty(&framed))
		if tag, _, _ := strings.Cut(framed, ">"); tag != "" {
			from.AuthorID, from.MessageID = cmp.Or(attribute(tag, "from_id"), attribute(tag, "from")), attribute(tag, "id")
			if from.AuthorID != "" && from.AuthorID != "operator" && attribute(tag, "channel") != "" && attribute(tag, "overheard") == "" {
				asked = append(asked, []any{from.Channel.Server, from.AuthorID, attribute(tag, "from"), u.nowMS, turn})
			}
		}
		u.InsertLater(originsTable, of, turn, from.ChannelRow, 0, entry, from.Event, u.store.digest(from.Author()), u.store.digest(from.MessageID))
	}
	for _, args := range asked {
		u.Exec(`INSERT OR IGNORE INTO people (server, author, name, standing, since_ms) SELECT ?1, ?2, ?3, 1, ?4 WHERE `+answered("?5"), args...)
	}
}

// attribute reads a value from a frame's opening tag, in which quotes are escaped.
func attribute(tag, name string) string {
	_, rest, _ := strings.Cut(tag, " "+name+`="`)
	value, _, _ := strings.Cut(rest, `"`)
	return html.UnescapeString(value)
}
