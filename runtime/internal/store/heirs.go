package store

import (
	"maps"
	"slices"
)

// An heir is a conversation whose context has something that is being hidden: in an entry of its own, in one that it
// inherits, or in a summary of either.
type heir struct {
	conversation int64
	summaries    []int64 // its own that may have absorbed that, on any branch
	lostSummary  bool    // it inherits a summary that goes
}

// heirsOf returns the heirs of some entries, each after the conversation that it starts from.
func (c *conn) heirsOf(entries map[int64]node) (heirs []heir) {
	first := map[int64]int64{} // by conversation, the earliest entry that it loses
	for _, n := range entries {
		if first[n.conversation] == 0 || n.id < first[n.conversation] {
			first[n.conversation] = n.id
		}
	}
	gone, lost := map[int64]bool{}, map[int64]bool{} // summaries, and the conversations that inherit them
	for todo := slices.Sorted(maps.Keys(first)); len(todo) > 0; todo = todo[1:] {
		of := todo[0]
		h := heir{conversation: of, lostSummary: lost[of]}
		h.summaries = column[int64](c, `SELECT id FROM history WHERE conversation = ? AND kind = 'summary' AND upto >= ? AND hidden = 0`, of, first[of])
		for _, id := range h.summaries {
			gone[id] = true
		}
		heirs = append(heirs, h)
		for row := range c.rows(`SELECT id, inherits FROM conversations WHERE parent = ? AND parent <> 0 AND parent_upto >= ?`, of, first[of]) {
			var fork int64
			var encoded []byte
			var inherits []int64
			row(&fork, &encoded)
			decode(c, encoded, &inherits)
			lost[fork] = slices.ContainsFunc(inherits, func(id int64) bool { return gone[id] })
			if encoded != nil && !lost[fork] && !slices.ContainsFunc(inherits, func(id int64) bool { return entries[id].id != 0 }) {
				continue
			}
			if first[fork] == 0 { // else it is among the later ones already, since a fork is younger than its parent
				at, _ := slices.BinarySearch(todo, fork)
				todo = slices.Insert(todo, at, fork)
			}
			first[fork] = first[of]
		}
	}
	return heirs
}

// remakeSummaries takes heirs' summaries out, so that contexts have what those stood for again. A turn that finds no room
// for that writes a new summary. A fork that inherited one gets what it would have inherited without it.
func (t *tx) remakeSummaries(heirs []heir) {
	type start struct{ parent, upto int64 }
	lists := map[start]string{}
	for _, h := range heirs {
		for _, id := range h.summaries {
			t.exec(`UPDATE history SET hidden = ?, since = 0 WHERE id = ?`, hiddenByMove, id)
		}
		var from start
		if !h.lostSummary || !t.row(`SELECT parent, parent_upto FROM conversations WHERE id = ?`, h.conversation)(&from.parent, &from.upto) {
			continue
		}
		if lists[from] == "" {
			lists[from] = t.inheritance(from.parent, from.upto)
		}
		t.exec(`UPDATE conversations SET inherits = ? WHERE id = ?`, lists[from], h.conversation)
	}
}
