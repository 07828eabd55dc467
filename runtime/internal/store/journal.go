package store

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// Journal is the part of a store that takes events in.
type Journal struct{ s *Store }

// An Admission is what became of an event at the journal.
type Admission struct {
	mcpl.Receipt
	Duplicate bool
	Event     int64 // of the first try, for a duplicate
}

var journalTable = sqldb.NewTable("journal",
	"channel, description, kind, accepted_ms, variant, unroutable, held, exempt, own_metadata, thread, module, feature_set, blocks, trace",
	"id, message_id, event_id, sent_ms, author_id, author_name, tags, metadata, text", "ON CONFLICT DO NOTHING")

// Admit journals a server's events, and queues those that are not a stranger's for routing. A retry of one that is
// there has no effect.
func (j Journal) Admit(ctx context.Context, server string, events []mcpl.Event) (admissions []Admission, err error) {
	receipt := j.s.Spans.Receive(context.Background(), server, events...) // each begins a trace
	err = j.s.writeEvents(ctx, len(events), func(t *tx) {
		d := newDoor(t, server, "", FromServer)
		d.traces = receipt.Traces
		admissions = d.admit(events)
	})
	receipt.Finish(err)
	return admissions, err
}

// Submit is Admit for an event of the program's own.
func (j Journal) Submit(ctx context.Context, server string, way Way, event mcpl.Event) (admission Admission, err error) {
	receipt := j.s.Spans.Receive(ctx, server, event)
	err = j.s.write(ctx, func(t *tx) {
		d := newDoor(t, server, "", way)
		d.traces = receipt.Traces
		admission = d.admit([]mcpl.Event{event})[0]
	})
	receipt.Finish(err)
	return admission, err
}

// admit writes all the events at once, and only if some were skipped asks which.
func (d *door) admit(events []mcpl.Event) []Admission {
	for i := range events {
		d.checkLengths(&events[i])
		d.askStanding(events[i].AuthorID)
	}
	for i := range events { // now, so that no query comes between the rows of the batch
		d.standing(events[i].AuthorID)
	}
	before := d.lastID
	admissions, entrants := make([]Admission, 0, len(events)), make([]entrant, 0, len(events))
	settle := func() {
		allNew := !d.AnySkipped()
		for i := len(admissions); i < len(entrants); i++ {
			admissions = append(admissions, d.settle(&entrants[i], allNew))
		}
	}
	for i := range events {
		if first := retiredTry(d.tx, d.server, &events[i]); first != 0 && !d.collides(&events[i], first) {
			settle()
			entrants, admissions = append(entrants, entrant{}), append(admissions, Admission{Duplicate: true, Event: first})
			continue
		}
		entrants = append(entrants, entrant{Event: events[i], id: d.nextID(), channel: d.channel(d.server, events[i].Channel)})
		e := &entrants[i]
		if d.traces != nil {
			e.trace = d.traces[i]
		}
		d.judge(e)
		if d.journal(e); e.Coalesce != nil { // the next version is compared with this one
			settle()
		}
	}
	settle()
	d.Exec(`INSERT OR FAIL INTO queue SELECT channel, id, id, accepted_ms FROM journal WHERE id > ? AND unroutable IS NULL AND held = 0`, before)
	return admissions
}

// checkLengths refuses ids that PostgreSQL's indexes might not take later, when the event has been acknowledged.
// A server's ids have this limit on any engine.
func (d *door) checkLengths(e *mcpl.Event) {
	if longest := max(len(e.ID), len(e.Channel.ID), len(e.Thread), len(e.AuthorID)); d.IsRemote() && longest > maxField && e.Unroutable == "" {
		d.Fail(fmt.Errorf("the id of a message, a channel, a thread or an author has %d bytes, and in a cluster the limit is %d", longest, maxField))
	}
}

// journal keeps back the event's files, which are stored only if it turns out to be new.
func (d *door) journal(e *entrant) {
	kind := gate.KindMessage
	if d.way == fromModule {
		kind = gate.KindModule
	} else if e.Lane == mcpl.LanePush {
		kind = gate.KindPush
	}
	var blocks, eventID string
	if len(e.Content) != 1 || e.Content[0].Type != content.TypeText {
		blocks = encode(d.Conn, e.attached.takeFrom(e.Content))
	}
	if e.EventID != e.ID {
		eventID = e.EventID
	}
	d.InsertLater(journalTable, e.channel.id, e.channel.description, string(kind), d.queueMS, e.Variant, orNull(e.Unroutable), e.held,
		d.way != FromServer, d.way != FromServer && len(e.Metadata) > 0, orNull(e.Thread), orNull(d.module), orNull(e.FeatureSet), orNull(blocks), orNull(e.trace),
		e.id, orNull(e.ID), orNull(eventID), orNull(millis(e.Time)), orNull(e.AuthorID), orNull(e.AuthorName),
		orNull(strings.Join(e.Tags, "\n")), orNull(string(e.Metadata)), content.JoinText(e.Content))
}

// settle finds whether an event was a retry, unless it is known to be new. If not, it coalesces, counts and reports it.
func (d *door) settle(e *entrant, isNew bool) Admission {
	if !isNew && e.ID != "" && d.Err() == nil {
		if first := firstTry(d.tx, e.channel.id, &e.Event); first.Event != e.id {
			if !d.collides(&e.Event, first.Event) {
				return first
			}
			e.Variant += repeatMark + "since " + strconv.FormatInt(d.since(), 10)
			d.journal(e)
			d.AnySkipped() // which says nothing of the rows that follow
			return d.settle(e, false)
		}
	}
	d.keepFiles(inJournal, e.id, e.attached)
	a := Admission{Event: e.id}
	var taken string // why the host keeps it from the policy
	if e.Coalesce != nil {
		a.Receipt = versionTx{d.tx}.coalesce(d.server, d.subject(e), e)
		if a.Outcome == mcpl.OutcomeRetracted || a.Outcome == mcpl.OutcomeConsumed {
			taken = cause.Cause{Code: cause.Retraction}.String()
		}
	}
	d.dropDeleted(e)
	if taken = cmp.Or(taken, d.takeVerdict(e)); taken != "" {
		e.Unroutable = taken
		d.Exec(`UPDATE journal SET unroutable = ? WHERE id = ?`, taken, e.id)
	}
	event := trace.Event{Kind: trace.Admitted, Server: d.server, Channel: e.channel.ID, MessageID: e.ID, Module: d.module}
	d.emit(event)
	switch event.Kind = trace.Unrouted; {
	case e.Unroutable != "":
		event.Reason = e.Unroutable
		d.emit(event)
	case e.held:
		event.Outcome, event.Reason = trace.OutcomeHeld, cause.Held(d.server, e.AuthorID)
		d.emit(event)
		d.offerPairing(e)
	default:
		d.queued(e.channel)
	}
	return a
}

func firstTry(t *tx, channel int64, e *mcpl.Event) Admission {
	a := Admission{Duplicate: true}
	t.Row(`SELECT j.id, coalesce(v.outcome, ''), coalesce(v.prior_event_id, '')
		FROM journal j LEFT JOIN versions v ON v.event = j.id WHERE j.message_id = ? AND j.channel = ? AND j.variant = ?`,
		e.ID, channel, e.Variant)(&a.Event, &a.Outcome, &a.PriorEventID)
	return a
}

func (t *tx) nextID() int64 {
	t.lastID++
	return t.lastID
}

func (t *tx) enqueue(channel channelRow, position, event int64) {
	t.Exec(`INSERT INTO queue VALUES (?, ?, ?, ?)`, channel.id, position, event, t.queueMS)
	t.queued(channel)
}

// queued counts an event into its server's backlog, and signals once for a run of events on one channel.
func (t *tx) queued(channel channelRow) {
	t.backlog[channel.Server]++
	if queue := routestore.Queue(channel.id); queue != t.lastQueued {
		t.lastQueued = queue
		t.signal(func(l Listener) { l.EventsQueued(queue) })
	}
}

// isQueued holds for an event j that waits to be routed.
const isQueued = `(EXISTS (SELECT 1 FROM queue WHERE channel = j.channel AND position = j.id AND event = j.id)
	OR EXISTS (SELECT 1 FROM queue WHERE event = j.id AND position <> event))`

func unqueue(t *tx, event int64) {
	channel := t.Number(`SELECT channel FROM journal WHERE id = ?`, event)
	n := t.Changed(`DELETE FROM queue WHERE channel = ?1 AND position = ?2 AND event = ?2`, channel, event) +
		t.Changed(`DELETE FROM queue WHERE event = ? AND position <> event`, event)
	if n > 0 {
		t.backlog[channelByID(t.Conn, channel).Server] -= int(n)
		t.Exec(`UPDATE channels SET version = version + 1 WHERE id = ?`, channel) // a batch that has read it must not commit
	}
}
