package store

import (
	"context"
	"iter"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// Routings implements [record.Reader]. It reads page by page, so that a long replay does not pin the write-ahead log,
// and ends with the last decision that there was at the start.
func (r *Reader) Routings(ctx context.Context) (iter.Seq2[record.Routing, error], int64, error) {
	var total, last int64
	var secret []byte
	err := r.read(ctx, func(c *sqldb.Conn) {
		c.Row(`SELECT count(*), coalesce(max(seq), 0), (SELECT secret FROM meta) FROM decisions`)(&total, &last, &secret)
	})
	return func(yield func(record.Routing, error) bool) {
		var data dataCursor
		for after := int64(0); ; {
			var page []record.Routing
			if err := r.read(ctx, func(c *sqldb.Conn) { page = readRoutings(c, secret, &data, after, last) }); err != nil {
				yield(record.Routing{}, err)
				return
			}
			if len(page) == 0 {
				return
			}
			for _, routing := range page {
				if after = routing.Seq; !yield(routing, nil) {
					return
				}
			}
		}
	}, total, err
}

func readRoutings(c *sqldb.Conn, secret []byte, data *dataCursor, after, last int64) (page []record.Routing) {
	for row := range c.Rows(`SELECT `+eventColumns+`, j.erased, d.seq, d.epoch, d.now_ms, d.decision IS NOT NULL, d.decision,
			d.fault, c.server, c.name, s.kind, s.label, s.platform
		FROM decisions d CROSS JOIN journal j ON j.id = d.event CROSS JOIN channels c ON c.id = j.channel
		CROSS JOIN descriptions s ON s.id = j.description WHERE d.seq > ? AND d.seq <= ? ORDER BY d.seq LIMIT 256`, after, last) {
		var e eventRow
		var r record.Routing
		var decided bool
		var encoded []byte
		ch := &r.Channel
		row(append(e.fields(), &r.Erased, &r.Seq, &r.Epoch, &r.NowMS, &decided, &encoded, orEmpty(&r.Fault),
			&ch.Server, &ch.ID, &ch.Kind, &ch.Label, &ch.Platform)...)
		event := e.event(c, secret, r.NowMS)
		r.Event, r.Seed, r.Message, r.Timer = event.ID, event.Seed, event.Message, event.Timer
		r.Handover, r.Lapsed, r.Data = event.Handover, event.Lapsed, data.at(c, r.Seq)
		if decided {
			r.Decision = decodeDecision(c, encoded)
		}
		page = append(page, r)
	}
	return page
}
