package store

import (
	"context"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// An Admission is what became of an event at the journal.
type Admission struct {
	mcpl.Receipt
	Duplicate bool
	Event     int64 // of the first try, for a duplicate
}

var journalTable = newTable("journal",
	"channel, description, kind, accepted_ms, variant, unroutable, thread, module, feature_set, blocks",
	"id, message_id, event_id, sent_ms, author_id, author_name, tags, metadata, text", "ON CONFLICT DO NOTHING")

// Admit journals a server's events and queues them for routing. A retry of one that is there has no effect.
func (s *Store) Admit(ctx context.Context, server string, events []mcpl.Event) (admissions []Admission, err error) {
	err = s.writeEvents(ctx, len(events), func(t *tx) { admissions = t.admit(server, "", events) })
	return admissions, err
}

// admit writes all the events at once, and only if some were skipped asks which. module, if any, emitted them.
func (t *tx) admit(server, module string, events []mcpl.Event) []Admission {
	before, skipped := t.lastID, t.skipped
	admissions, channels := make([]Admission, len(events)), make([]channelRow, len(events))
	attached := make([]files, len(events))
	for i := range events {
		if first := t.retiredTry(server, &events[i]); first != 0 {
			admissions[i] = Admission{Duplicate: true, Event: first}
			continue
		}
		admissions[i].Event, channels[i] = t.nextID(), t.channel(server, events[i].Channel)
		attached[i] = t.journal(admissions[i].Event, channels[i], module, &events[i])
	}
	t.insertWaiting()
	allNew := t.skipped == skipped
	for i := range events {
		e, a := &events[i], &admissions[i]
		if a.Duplicate {
			continue
		}
		if !allNew && e.ID != "" {
			if first := t.firstTry(channels[i].id, e); first.Event != a.Event {
				*a = first
				continue
			}
		}
		t.keepFiles(inJournal, a.Event, attached[i])
		a.Receipt = t.accept(a.Event, channels[i], module, e)
	}
	t.exec(`INSERT OR FAIL INTO queue SELECT channel, id, id, accepted_ms FROM journal WHERE id > ? AND unroutable IS NULL`, before)
	return admissions
}

// journal returns the event's files, which are stored only if it turns out to be new.
func (t *tx) journal(id int64, channel channelRow, module string, e *mcpl.Event) (attached files) {
	kind := gate.KindMessage
	if module != "" {
		kind = gate.KindModule
	} else if e.Lane == mcpl.LanePush {
		kind = gate.KindPush
	}
	var blocks, eventID string
	if len(e.Content) != 1 || e.Content[0].Type != content.TypeText {
		blocks = encode(&t.conn, attached.takeFrom(e.Content))
	}
	if e.EventID != e.ID {
		eventID = e.EventID
	}
	t.insertLater(journalTable, channel.id, channel.description, string(kind), t.queueMS, e.Variant, orNull(e.Unroutable),
		orNull(e.Thread), orNull(module), orNull(e.FeatureSet), orNull(blocks),
		id, orNull(e.ID), orNull(eventID), orNull(millis(e.Time)), orNull(e.AuthorID), orNull(e.AuthorName),
		orNull(strings.Join(e.Tags, "\n")), orNull(string(e.Metadata)), content.JoinText(e.Content))
	return attached
}

// accept coalesces, counts and reports an event that is new to the journal.
func (t *tx) accept(id int64, channel channelRow, module string, e *mcpl.Event) (receipt mcpl.Receipt) {
	unroutable := e.Unroutable
	if e.Coalesce != nil {
		receipt = t.coalesce(channel.Server, id, e)
		if receipt.Outcome == mcpl.OutcomeRetracted || receipt.Outcome == mcpl.OutcomeConsumed {
			unroutable = cause.Cause{Code: cause.Retraction}.String()
			t.exec(`UPDATE journal SET unroutable = ? WHERE id = ?`, unroutable, id)
		}
	}
	event := trace.Event{Kind: trace.Admitted, Server: channel.Server, Channel: channel.ID, MessageID: e.ID, Module: module}
	t.emit(event)
	if unroutable == "" {
		t.queued(channel)
	} else {
		event.Kind, event.Reason = trace.Unrouted, unroutable
		t.emit(event)
	}
	return receipt
}

func (t *tx) firstTry(channel int64, e *mcpl.Event) Admission {
	a := Admission{Duplicate: true}
	t.row(`SELECT j.id, coalesce(v.outcome, ''), coalesce(v.prior_event_id, '')
		FROM journal j LEFT JOIN versions v ON v.event = j.id WHERE j.message_id = ? AND j.channel = ? AND j.variant = ?`,
		e.ID, channel, e.Variant)(&a.Event, &a.Outcome, &a.PriorEventID)
	return a
}

func (t *tx) nextID() int64 {
	t.lastID++
	return t.lastID
}

func (t *tx) enqueue(channel channelRow, position, event int64) {
	t.exec(`INSERT INTO queue VALUES (?, ?, ?, ?)`, channel.id, position, event, t.queueMS)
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

// Queues lists the queues that hold events, the one with the oldest first.
func (s *Store) Queues(ctx context.Context) (queues []routestore.Queue, err error) {
	err = s.read(ctx, func(c *conn) {
		queues = column[routestore.Queue](c, `SELECT channel FROM queue GROUP BY channel ORDER BY min(position)`)
	})
	return queues, err
}
