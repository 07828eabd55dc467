package store

import (
	"slices"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// fileWeight is what a picture or a file counts for among the bytes of an entry.
const fileWeight = 6 << 10

// TrunkSharing reports whether a conversation that is spawned on a channel starts from its trunk's context.
type TrunkSharing func(routestore.Identity, wasmabi.Channel) bool

// SetTrunkSharing applies to the conversations that are spawned from now on.
func (s *Store) SetTrunkSharing(shares TrunkSharing) { s.sharing.Store(&shares) }

// An origin is where a new conversation's history begins. The zero origin is blank.
type origin struct {
	trunk, upto int64
	inherits    string // JSON
}

// fromTrunk returns the origin of a fork that starts from what its agent's trunk has settled.
func fromTrunk(c *sqldb.Conn, agent string) (o origin) {
	if !c.Row(`SELECT id, settled FROM conversations WHERE scope = ? AND owner = ? AND live`, int64(wasmabi.ScopeTrunk), agent)(&o.trunk, &o.upto) {
		return o
	}
	o.inherits = inheritance(c, o.upto)
	return o
}

// inheritance lists, as JSON, what a fork takes of a trunk's context that ends with an entry.
func inheritance(c *sqldb.Conn, last int64) string {
	var context []conversation.TrunkEntry
	for row := range c.Rows(withPath+`SELECT h.id, h.turn, h.kind, h.woke, h.upto, h.since, coalesce(t.outcome, ''), coalesce(t.code, ''),
			octet_length(h.message) + ?3 * (SELECT count(*) FROM file_uses WHERE holder = 'history' AND id = h.id)
		FROM history h LEFT JOIN turns t ON t.id = h.turn WHERE h.id IN (SELECT id FROM path) AND h.hidden = 0 ORDER BY h.id`,
		last, 0, fileWeight) {
		var e conversation.TrunkEntry
		var upto, since int64
		if row(&e.ID, &e.Turn, &e.Kind, &e.Woke, &upto, &since, &e.Outcome, &e.Why, &e.Bytes); e.Kind == record.EntrySummary {
			context = slices.DeleteFunc(context, func(old conversation.TrunkEntry) bool {
				return old.Kind == e.Kind || old.ID <= upto && (old.ID < since || !old.Woke)
			})
		}
		context = append(context, e)
	}
	return encode(c, conversation.Inherit(context))
}
