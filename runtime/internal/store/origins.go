package store

import (
	"crypto/sha256"
	"encoding/binary"
	"html"
	"regexp"

	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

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
func (t *tx) noteOrigin(b *branch, entry int64, from *conversation.Arrival) {
	var reply int64
	switch from.Kind {
	case conversation.ArrivalPosted:
		reply = from.ID
	case conversation.ArrivalUndelivered, conversation.ArrivalResent:
		reply = t.number(`SELECT reply FROM deliveries WHERE id = ?`, from.ID)
	}
	if from.Event != 0 || reply != 0 {
		t.exec(`INSERT INTO origins VALUES (?, ?, ?, ?, ?, ?, ?, ?)`, entry, b.conversation, b.turn, from.ChannelRow,
			from.Event, reply, t.store.digest(from.Author()), t.store.digest(from.MessageID))
	}
}

// wasErased reports whether an arrival has been erased since it was read.
func (c *conn) wasErased(a *conversation.Arrival) bool {
	if a.Kind == conversation.ArrivalPosted {
		return c.number(`SELECT 1 FROM outbox WHERE id = ?`, a.ID) == 0
	}
	return a.Event != 0 && c.number(`SELECT 1 FROM journal WHERE id = ? AND NOT erased`, a.Event) == 0
}

var (
	frameStart     = regexp.MustCompile(`^<message [^>]*>`)
	frameAttribute = regexp.MustCompile(` (\w+)="([^"]*)"`)
)

// noteOrigins gives the messages of format 1 their origins. Where an event has expired, the entry's frame names it.
func (u *upgrade) noteOrigins(after, last int64) {
	for _, id := range column[int64](&u.conn, `SELECT id FROM history WHERE id > ? AND id <= ? AND kind = 'message'`, after, last) {
		var b branch
		var from conversation.Arrival
		var encoded []byte
		u.row(`SELECT h.conversation, h.turn, h.channel, c.server, coalesce(j.id, 0), j.author_id, j.message_id, iif(j.id IS NULL, h.message, NULL)
			FROM history h JOIN channels c ON c.id = h.channel
			LEFT JOIN deliveries d ON d.id = h.delivery AND d.conversation = h.conversation AND (d.turn = h.turn OR h.hidden)
			LEFT JOIN journal j ON j.id = d.event AND NOT j.erased WHERE h.id = ?`, id)(
			&b.conversation, &b.turn, &from.ChannelRow, &from.Channel.Server, &from.Event, orEmpty(&from.AuthorID), orEmpty(&from.MessageID), &encoded)
		var message model.Message
		decode(&u.conn, encoded, &message)
		for _, attribute := range frameAttribute.FindAllStringSubmatch(frameStart.FindString(message.Text()), -1) {
			switch value := html.UnescapeString(attribute[2]); attribute[1] {
			case "from", "from_id": // the second is there only if it differs
				from.AuthorID = value
			case "id":
				from.MessageID = value
			}
		}
		u.exec(`INSERT INTO origins VALUES (?, ?, ?, ?, ?, 0, ?, ?)`, id, b.conversation, b.turn, from.ChannelRow,
			from.Event, u.store.digest(from.Author()), u.store.digest(from.MessageID))
	}
}
