package store

import (
	"context"
	"time"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// A Signal is the event of a schedule or a webhook. It is stored like a module's, so it has no author and no standing.
type Signal struct {
	Source     string // schedule/NAME or webhook/NAME
	ID, Key    string // Key is the sender's own id for it, if it gave one
	Server     string
	Channel    mcpl.Channel // the zero channel is none
	Text       string
	Post       bool   // the text is posted, and the event is only context
	Unroutable string // why it is only stored
}

// Queue returns the server in whose backlog the signal counts.
func (s *Signal) Queue() string {
	return ModuleServer(s.Source, modules.Place{Channel: modules.Channel{Server: s.Server, ID: s.Channel.ID}})
}

// Signal journals a signal, unless it has one with that id.
func (j Journal) Signal(ctx context.Context, signal Signal) error {
	return j.s.write(ctx, func(t *tx) { admitSignal(t, &signal) })
}

func admitSignal(t *tx, s *Signal) {
	d := newDoor(t, s.Queue(), s.Source, fromModule)
	e := mcpl.Event{
		ID: s.ID, EventID: s.Key, Variant: "module/" + s.Source, Channel: s.Channel, Unroutable: s.Unroutable,
		Content: []content.Block{content.Text(s.Text)}, Tags: []string{tag.Addressed},
	}
	if d.contextOnly = s.Post; s.Post {
		e.Tags = nil
	}
	if a := d.admit([]mcpl.Event{e})[0]; s.Post && s.Unroutable == "" && !a.Duplicate {
		t.post(outgoing{channel: t.channel(s.Server, s.Channel).id, event: a.Event, text: s.Text})
	}
}

// Schedules is the part of a store that holds when each schedule fires next.
type Schedules struct{ s *Store }

// A Schedule is a row of that.
type Schedule struct {
	Name, Line string
	Next       time.Time // zero for never
	Stale      bool      // Next is to be worked out again, since the clock has been set back
	nextMS     int64
}

// Set makes the stored schedules those given. One that has the same line keeps its next time.
func (ss Schedules) Set(ctx context.Context, schedules []Schedule) error {
	return ss.s.write(ctx, func(t *tx) {
		names := []string{}
		for _, s := range schedules {
			names = append(names, s.Name)
			t.Exec(`INSERT INTO schedules (name, line, next_ms) VALUES (?, ?, ?) ON CONFLICT (name) DO UPDATE
				SET line = excluded.line, next_ms = excluded.next_ms WHERE schedules.line <> excluded.line`, s.Name, s.Line, orNull(millis(s.Next)))
		}
		t.Exec(`DELETE FROM schedules WHERE name NOT IN (SELECT value FROM json_each(? /* texts */))`, t.Texts(names))
	})
}

// Due lists the schedules that fire first.
func (ss Schedules) Due(ctx context.Context, limit int) ([]pump.Item, error) {
	return ss.s.due(ctx, `SELECT id, next_ms FROM schedules WHERE next_ms IS NOT NULL ORDER BY next_ms LIMIT ?`, limit)
}

// Get returns the zero Schedule for one that has gone, or has no more times.
func (ss Schedules) Get(ctx context.Context, id int64) (s Schedule, err error) {
	err = ss.s.read(ctx, func(c *sqldb.Conn) {
		c.Row(`SELECT name, line, next_ms FROM schedules WHERE id = ? AND next_ms IS NOT NULL`, id)(&s.Name, &s.Line, &s.nextMS)
		s.Next, s.Stale = timeOf(s.nextMS), s.nextMS == 0
	})
	return s, err
}

// NextTimes returns when each schedule fires next, by its name.
func (ss Schedules) NextTimes(ctx context.Context) (times map[string]time.Time, err error) {
	err = ss.s.read(ctx, func(c *sqldb.Conn) {
		times = map[string]time.Time{}
		for row := range c.Rows(`SELECT name, coalesce(next_ms, 0) FROM schedules`) {
			var name string
			var ms int64
			row(&name, &ms)
			times[name] = timeOf(ms)
		}
	})
	return times, err
}

// Advance moves a schedule on and journals its signal, if it has one. It does nothing if the row has changed meanwhile.
func (ss Schedules) Advance(ctx context.Context, from Schedule, next time.Time, signal *Signal) error {
	return ss.s.write(ctx, func(t *tx) {
		if t.Changed(`UPDATE schedules SET next_ms = ? WHERE name = ? AND line = ? AND next_ms = ?`,
			orNull(millis(next)), from.Name, from.Line, from.nextMS) > 0 && signal != nil {
			admitSignal(t, signal)
		}
	})
}
