package store

import (
	"cmp"
	"context"
	"time"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// A versionTx keeps the versions of a coalesced subject, of which only the latest is to be read.
type versionTx struct{ *tx }

// maxNotices is how many of a deferred batch's notices its render is given.
const maxNotices = 256

// An occupant is a version that no model has seen.
type occupant struct {
	event, batch int64
	eventID      string
	pending      bool // its render has not begun
	held         bool
	contextOnly  bool
}

// coalesce picks a version's outcome, and supersedes the versions that it replaces or retracts.
func (t versionTx) coalesce(server, name string, e *entrant) mcpl.Receipt {
	c, event := e.Coalesce, e.id
	var subject int64
	var history, seenEventID string
	t.Row(`INSERT INTO subjects (server, name, history) VALUES (?, ?, iif(?, 'none', 'unknown'))
		ON CONFLICT (server, name) DO UPDATE SET history = subjects.history RETURNING id, history, seen_event_id`,
		server, name, c.Initial)(&subject, &history, &seenEventID)

	var prior occupant
	for _, o := range t.occupants(subject) {
		if e.displaces(o) {
			t.supersede(o.event)
			prior = o
		}
	}

	receipt := mcpl.Receipt{Outcome: outcome(&e.Event, prior.event != 0, history), PriorEventID: prior.eventID}
	if receipt.Outcome != mcpl.OutcomeFirst {
		receipt.PriorEventID = cmp.Or(prior.eventID, seenEventID)
	}
	state, replaces, batch := "pending", prior.event, int64(0)
	if e.firstMention { // it asks for an answer, whoever heard the version before
		replaces = 0
	}
	if c.Retract { // its notice, if any, is for those who saw the subject, and replaces nothing
		state, replaces = "closed", 0
	} else if c.Deferred {
		batch = cmp.Or(prior.batch, event)
	}
	t.Exec(`INSERT INTO versions (event, subject, state, outcome, event_id, prior_event_id, replaces, batch, key, scope, data)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, event, subject, state, string(receipt.Outcome), cmp.Or(e.EventID, e.ID),
		receipt.PriorEventID, replaces, batch, c.Key, c.ChannelID, orNull(string(c.Data)))
	return receipt
}

// displaces reports whether a version supersedes an earlier one. A stranger's and an admitted author's stay apart, so
// that neither is lost and no render mixes them, and a reaction or a notice takes no message's answer away.
func (e *entrant) displaces(o occupant) bool {
	if e.Coalesce.Deferred && !o.pending { // a notice is a delta, and that batch's render has moved the server's baseline
		return false
	}
	return e.Coalesce.Retract || e.held == o.held && (!e.aside || o.contextOnly)
}

func outcome(e *mcpl.Event, occupied bool, history string) mcpl.CoalesceOutcome {
	switch c := e.Coalesce; {
	case c.Retract && history == "none":
		return mcpl.OutcomeRetracted
	case c.Retract && len(e.Content) == 0:
		return mcpl.OutcomeConsumed
	case c.Retract:
		return mcpl.OutcomeNoted
	case occupied:
		return mcpl.OutcomeReplaced
	case c.Deferred || history == "none":
		return mcpl.OutcomeFirst
	}
	return mcpl.OutcomeAppended
}

func (t versionTx) occupants(subject int64) (occupants []occupant) {
	for row := range t.Rows(`SELECT event, batch, v.event_id, state = 'pending', j.held, instr(coalesce(j.tags, ''), ?) > 0
		FROM versions v INDEXED BY versions_open CROSS JOIN journal j ON j.id = v.event
		WHERE subject = ? AND state <> 'closed' ORDER BY event`, tag.ContextOnly, subject) {
		var o occupant
		row(&o.event, &o.batch, &o.eventID, &o.pending, &o.held, &o.contextOnly)
		occupants = append(occupants, o)
	}
	return occupants
}

// supersede makes sure that a version is never sealed, whether or not it has been routed yet.
func (t versionTx) supersede(event int64) {
	t.Exec(`UPDATE versions SET state = 'closed', superseded = 1 WHERE event = ?`, event)
	t.Exec(`UPDATE deliveries SET state = 'superseded' WHERE event = ? AND state = 'unread'`, event)
}

// consume records that a model is about to see an event, which from then on is never rewritten in any conversation.
func (t versionTx) consume(event int64) {
	t.Exec(`UPDATE versions SET state = 'closed' WHERE event = ?`, event)
	t.Exec(`UPDATE subjects SET history = 'some', seen_event_id = (SELECT event_id FROM versions WHERE event = ?1)
		WHERE id = (SELECT subject FROM versions WHERE event = ?1)`, event)
}

// deliveryState returns the state in which a delivery of an event begins. A replacement reaches only conversations that
// the version before it reached, unless that one is parked and so has no audience yet.
func (t versionTx) deliveryState(event, conversation int64) string {
	state := "unread"
	t.Row(`SELECT CASE
			WHEN EXISTS (SELECT 1 FROM decisions WHERE event = v.replaces AND fault IS NULL) AND NOT EXISTS (
				SELECT 1 FROM deliveries WHERE event = v.replaces AND conversation = ? AND state <> 'withheld') THEN 'withheld'
			WHEN v.superseded THEN 'superseded' ELSE 'unread' END
		FROM versions v WHERE v.event = ?`, conversation, event)(&state)
	return state
}

// replacedWake returns when the version that an event replaces was to wake a conversation, or 0.
func (t versionTx) replacedWake(event, conversation int64) int64 {
	return t.Number(`SELECT coalesce(min(`+dueWithBurst+`), 0) FROM versions v JOIN deliveries d ON d.event = v.replaces
		WHERE v.event = ? AND v.replaces <> 0 AND d.conversation = ?`, event, conversation)
}

// closeIfUnheard empties the subject of a replacement that reached no one, so that the next version starts afresh.
func (t versionTx) closeIfUnheard(event int64) {
	t.Exec(`UPDATE versions SET state = 'closed' WHERE event = ?1 AND replaces <> 0
		AND NOT EXISTS (SELECT 1 FROM deliveries WHERE event = ?1 AND state <> 'withheld')`, event)
}

// BeginRender freezes the deferred batch that ends with an event, so that later notices open a new one. It returns no
// request if there is nothing to render. A render that was cut off is not repeated, as the server may have moved its
// baseline: that batch gets its fallback.
func (ts Turns) BeginRender(ctx context.Context, event int64) (req *mcpl.RenderRequest, err error) {
	err = ts.s.write(ctx, func(t *tx) {
		req = nil
		t.Exec(`UPDATE versions SET state = 'rendered' WHERE event = ? AND state = 'rendering'`, event)
		var r mcpl.RenderRequest
		var batch int64
		if !t.Row(`UPDATE versions SET state = 'rendering' WHERE event = ? AND state = 'pending'
			RETURNING batch, key, scope, event_id, (SELECT feature_set FROM journal WHERE id = event)`,
			event)(&batch, &r.Key, &r.ChannelID, &r.EventID, orEmpty(&r.FeatureSet)) {
			return
		}
		total := int(t.Number(`SELECT count(*) FROM versions WHERE batch = ? AND batch <> 0`, batch))
		r.Dropped = max(0, total-maxNotices)
		for row := range t.Rows(`SELECT v.event_id, coalesce(j.sent_ms, j.accepted_ms), v.data
			FROM versions v JOIN journal j ON j.id = v.event WHERE v.batch = ? AND v.batch <> 0
			ORDER BY v.event LIMIT ? OFFSET ?`, batch, maxNotices, r.Dropped) {
			var n mcpl.Notice
			var ms int64
			row(&n.EventID, &ms, (*[]byte)(&n.Data))
			n.Time = time.UnixMilli(ms).UTC()
			r.Notices = append(r.Notices, n)
		}
		req = &r
	})
	return req, err
}

// EndRender closes a frozen batch with its content, or with its fallback. With neither, nothing is delivered. It does
// nothing if the batch was cancelled meanwhile.
func (ts Turns) EndRender(ctx context.Context, event int64, blocks []content.Block, fallback bool) error {
	return ts.s.writeUntilStored(ctx, func(t *tx) {
		var rendered string
		var attached files
		if !fallback {
			rendered = encode(t.Conn, attached.takeFrom(blocks))
		}
		frozen := t.Changed(`UPDATE versions SET state = 'rendered', rendered = ? WHERE event = ? AND state = 'rendering'`,
			orNull(rendered), event) > 0
		if frozen {
			t.keepFiles(inVersions, event, attached)
		}
		if frozen && !fallback && len(blocks) == 0 {
			versionTx{t}.supersede(event)
		}
	})
}
