package store

import (
	"maps"
	"slices"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// An heir is a conversation whose context has something that is being hidden: in an entry of its own, in one that it
// inherits, or in a summary of either.
type heir struct {
	conversation int64
	summaries    []int64 // its own that may have absorbed that, on any branch
	lostSummary  bool    // it inherits a summary that goes
}

// heirsOf returns the heirs of some entries, each after those that it starts from. A closing note that was carried over
// is a summary that cannot be remade, so it is added to the entries.
func heirsOf(c *sqldb.Conn, entries map[int64]node) (heirs []heir) {
	first := map[int64]int64{} // by conversation, the earliest entry that it loses
	var todo []int64           // in order, and a conversation is younger than what it starts from
	lose := func(of, entry int64) {
		if first[of] == 0 {
			at, _ := slices.BinarySearch(todo, of)
			todo, first[of] = slices.Insert(todo, at, of), entry
		}
		first[of] = min(first[of], entry)
	}
	for n := range maps.Values(entries) {
		lose(n.conversation, n.id)
	}
	gone, lost := map[int64]bool{}, map[int64]bool{} // summaries, and the conversations that inherit them
	for len(todo) > 0 {
		of := todo[0]
		h := heir{conversation: of, lostSummary: lost[of]}
		h.summaries = column[int64](c, `SELECT id FROM history WHERE conversation = ? AND kind = 'summary' AND upto >= ? AND hidden = 0`, of, first[of])
		for _, id := range h.summaries {
			gone[id] = true
		}
		heirs, todo = append(heirs, h), todo[1:]
		for row := range c.Rows(`SELECT id, inherits, 0 FROM conversations WHERE parent = ?1 AND parent <> 0 AND parent_upto >= ?2
			UNION ALL SELECT c.id, c.inherits, s.note FROM sources s JOIN conversations c ON c.id = s.conversation WHERE s.source = ?1 AND s.upto >= ?2`,
			of, first[of]) {
			var fork, note int64
			var encoded []byte
			var inherits []int64
			row(&fork, &encoded, &note)
			if note != 0 {
				if n, found := readNode(c, note); found {
					entries[note] = n
				}
				lose(fork, note)
				continue
			}
			decode(c, encoded, &inherits)
			lost[fork] = lost[fork] || slices.ContainsFunc(inherits, func(id int64) bool { return gone[id] })
			if encoded == nil || lost[fork] || slices.ContainsFunc(inherits, func(id int64) bool { return entries[id].id != 0 }) {
				lose(fork, first[of])
			}
		}
	}
	return heirs
}

// remakeSummaries takes heirs' summaries out, so that contexts have what those stood for again. A turn that finds no room
// for that writes a new summary. One that inherited a summary gets what it would have inherited without it.
func (t moveTx) remakeSummaries(heirs []heir) {
	ofTrunks := map[int64]string{} // by the last entry
	for _, h := range heirs {
		for _, id := range h.summaries {
			t.Exec(`UPDATE history SET hidden = ?, since = 0 WHERE id = ?`, hiddenByMove, id)
		}
		var trunk, upto, source int64
		var ofTrunk bool
		t.Row(`UPDATE conversations AS c SET note = 0 WHERE id = ? RETURNING parent, parent_upto,
			coalesce((SELECT max(source + 0) FROM sources WHERE conversation = id AND note = 0 AND upto = parent_upto), 0),
			parent IS NOT DISTINCT FROM (SELECT h.conversation FROM history h WHERE h.id = parent_upto)`, h.conversation)(&trunk, &upto, &source, &ofTrunk)
		var inherits string
		switch {
		case !h.lostSummary:
		case source != 0 && t.Number(`SELECT 1 FROM conversations WHERE id = ?`, source) == 1:
			inherits = contextOf(t.Conn, source, upto)
		case ofTrunk:
			if ofTrunks[upto] == "" {
				ofTrunks[upto] = inheritance(t.Conn, upto)
			}
			inherits = ofTrunks[upto]
		}
		if inherits != "" {
			t.Exec(`UPDATE conversations SET inherits = ? WHERE id = ?`, inherits, h.conversation)
		}
	}
}
