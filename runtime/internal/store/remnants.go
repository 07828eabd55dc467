package store

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const (
	// maxRemnants bounds how many of each kind are named.
	maxRemnants = 100
	// minSoughtID is the length below which an id is too likely to be found in other words.
	minSoughtID = 6
)

// findRemnants lists what forgetting could not reach: words in which the store cannot tell the target from the rest.
func findRemnants(c *sqldb.Conn, p plan, erasedFrom map[int64]int64) []record.Remnant {
	remnants := []record.Remnant{}
	named := map[int64]bool{}
	name := func(kind record.RemnantKind, conversation int64) {
		if !named[conversation] && len(named) < maxRemnants {
			named[conversation] = true
			remnants = append(remnants, record.Remnant{Kind: kind, Conversation: conversation})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(erasedFrom)) {
		if c.Number(`SELECT 1 FROM history WHERE conversation = ? AND id > ? AND kind IN ('assistant', 'result')`, id, erasedFrom[id]) == 1 {
			name(record.RemnantAnswers, id)
		}
	}
	if id := p.soughtID(); len(id) >= minSoughtID {
		quoted, _ := json.Marshal(id) // a string always encodes
		for _, conversation := range column[int64](c, `SELECT conversation FROM history WHERE instr(message, ?1)
			UNION SELECT id FROM conversations WHERE instr(key, ?2) LIMIT ?3`, string(quoted[1:len(quoted)-1]), id, maxRemnants) {
			name(record.RemnantMention, conversation)
		}
	}
	if p.trunk != 0 {
		name(record.RemnantTrunk, p.trunk)
	}
	for _, who := range p.people {
		if knowsPerson(c, who) {
			remnants = append(remnants, record.Remnant{Kind: record.RemnantPerson, Author: who})
		}
	}

	channels := 0
	for _, id := range p.partly {
		row := channelByID(c, id)
		if row.ID == "" || isRetired(c, id) || channels == maxRemnants {
			continue
		}
		r := record.Remnant{Kind: record.RemnantChannel, Channel: describeChannel(row.Channel)}
		if p.Conversation == 0 {
			if c.Number(`SELECT 1 FROM channels WHERE id = ? AND length(state) > 0`, id) == 0 && !modulesKnow(c, row.Server, row.ID) {
				continue
			}
			r.Kind = record.RemnantState
		}
		remnants, channels = append(remnants, r), channels+1
	}
	for _, module := range column[string](c, `SELECT module FROM module_sizes s WHERE EXISTS (
		SELECT 1 FROM module_state WHERE module = s.module AND server = '' AND channel = '') LIMIT ?`, maxRemnants) {
		remnants = append(remnants, record.Remnant{Kind: record.RemnantModule, Module: module})
	}
	if c.IsRemote() {
		remnants = append(remnants, record.Remnant{Kind: record.RemnantDatabase})
	}
	return remnants
}

// modulesKnow reports whether a module has state or a timer for a channel.
func modulesKnow(c *sqldb.Conn, server, channel string) bool {
	const scope = ` WHERE module IN (SELECT module FROM module_sizes) AND server = ?1 AND channel = ?2`
	return c.Number(`SELECT 1 FROM module_state`+scope+` UNION ALL SELECT 1 FROM module_timers`+scope, server, channel) == 1
}
