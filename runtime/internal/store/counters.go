package store

import "github.com/ganglion-rt/ganglion/runtime/internal/wake"

type counterKey struct {
	conversation int64 // 0 for a global rule
	key          string
}

// countersOf are the counters that a conversation's wakes change in one batch.
type countersOf struct {
	*routingTx
	conversation int64
}

func (of countersOf) Counter(key string, global bool) *wake.Counter {
	at := counterKey{of.conversation, key}
	if global {
		at.conversation = 0
	}
	if of.counters == nil {
		of.counters = map[counterKey]*wake.Counter{}
	}
	if of.counters[at] == nil {
		c := new(wake.Counter)
		of.Row(`SELECT from_ms, until_ms, count FROM counters WHERE conversation = ? AND key = ?`, at.conversation, key)(&c.FromMS, &c.UntilMS, &c.Count)
		of.counters[at] = c
	}
	return of.counters[at]
}

// flushCounters stores the batch's counters. It deletes up to twice as many that have expired, so those cannot pile up.
func (r *routingTx) flushCounters() {
	if len(r.counters) == 0 {
		return
	}
	for at, c := range r.counters {
		r.Exec(`INSERT INTO counters VALUES (?, ?, ?, ?, ?) ON CONFLICT (conversation, key)
			DO UPDATE SET from_ms = excluded.from_ms, until_ms = excluded.until_ms, count = excluded.count`,
			at.conversation, at.key, c.FromMS, c.UntilMS, c.Count)
	}
	r.Exec(`DELETE FROM counters WHERE (conversation, key) IN (SELECT conversation, key FROM counters WHERE until_ms <= ? LIMIT ?)`,
		r.nowMS, 2*len(r.counters))
}
