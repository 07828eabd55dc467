package store

import (
	"context"
	"fmt"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
)

// maxRefusals is how many of a request's refusals are recorded.
const maxRefusals = 1000

// refusedOnDoomed holds for a refusal j that names a channel which is being forgotten, and had no row at the time.
const refusedOnDoomed = `j.variant LIKE 'refused %' AND EXISTS (SELECT 1 FROM forgetting f CROSS JOIN channels c ON c.id = f.id
	WHERE f.kind = 'channel' AND j.variant LIKE 'refused ' || c.digest || ' %')`

// NoteRefusals journals why messages were refused, without their authors or content, so that each has a story. One that
// is sent again and accepted is no retry of that. A channel that the store does not know gets no row by it.
func (cs Channels) NoteRefusals(ctx context.Context, server string, refusals []mcpl.Refusal) error {
	refusals = refusals[:min(len(refusals), maxRefusals)]
	return cs.s.writeEvents(ctx, len(refusals), func(t *tx) {
		for _, r := range refusals {
			why := r.Why
			on, known := channelByName(t.Conn, server, r.Channel)
			if !known {
				if on = t.channel(server, mcpl.Channel{}); r.Channel != "" {
					why += " (on " + server + "/" + text.Clip(r.Channel, maxField) + ")"
				}
			}
			t.Exec(`INSERT OR IGNORE INTO journal (id, channel, description, kind, accepted_ms, message_id, variant, unroutable)
				VALUES (?, ?, ?, ?, ?, ?, ?, ?)`, t.nextID(), on.id, on.description, string(gate.KindMessage), t.queueMS, r.ID,
				fmt.Sprint("refused ", t.store.digest(server, r.Channel), " ", hashedID(t, r.ID, why)), cause.RefusedAtEdge.With(why).String())
		}
	})
}
