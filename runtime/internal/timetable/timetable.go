// Package timetable fires schedules. times.go says when, and is pure. The store keeps each schedule's next time, and
// moves it on in the commit that journals its event, so that a time fires once whatever happens.
package timetable

import (
	"context"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// An Entry is a schedule that has been checked.
type Entry struct {
	Times
	Line    string // its times and its zone, as they were written
	Channel modules.Channel
	Text    string
	Grace   time.Duration
}

// A Timetable is safe for concurrent use.
type Timetable struct {
	*pump.Pump
	store    store.Schedules
	describe func(modules.Channel) mcpl.Channel
	log      *zap.Logger
	entries  atomic.Pointer[map[string]Entry]
}

// New returns a timetable that is paused, and has no entries. describe says what a server has told of a channel.
func New(s store.Schedules, describe func(modules.Channel) mcpl.Channel, log *zap.Logger) *Timetable {
	t := &Timetable{store: s, describe: describe, log: log}
	t.entries.Store(new(map[string]Entry))
	t.Pump = pump.New(pump.Job{
		Due: s.Due, Work: t.fire, Workers: func() int { return 1 },
		Failed: func(err error) { log.Error("a schedule could not be stored", zap.Error(err)) },
	})
	return t
}

// Configure replaces the entries, by name. One whose times are the same keeps its next.
func (t *Timetable) Configure(ctx context.Context, entries map[string]Entry) error {
	defer t.Kick()
	t.entries.Store(&entries)
	var rows []store.Schedule
	for name, e := range entries {
		rows = append(rows, store.Schedule{Name: name, Line: e.Line, Next: e.Next(time.Now())})
	}
	return t.store.Set(ctx, rows)
}

func (t *Timetable) fire(ctx context.Context, id int64) error {
	row, err := t.store.Get(ctx, id)
	e, now := (*t.entries.Load())[row.Name], time.Now()
	switch {
	case err != nil || row.Name == "":
		return err
	case e.Line != row.Line: // a reload has yet to be stored
		return t.Configure(ctx, *t.entries.Load())
	case row.Stale:
		return t.store.Advance(ctx, row, e.Next(now), nil)
	case row.Next.After(now):
		return nil
	}
	at, next := e.Advance(row.Next, now, e.Grace)
	if at.IsZero() {
		t.log.Warn("a schedule's time passed more than its grace ago, and is skipped", zap.String("schedule", row.Name), zap.Time("next", next))
		return t.store.Advance(ctx, row, next, nil)
	}
	source := "schedule/" + row.Name
	return t.store.Advance(ctx, row, next, &store.Signal{
		Source: source, ID: source + "/" + at.UTC().Format(time.RFC3339), Server: e.Channel.Server, Channel: t.describe(e.Channel), Text: e.Text,
	})
}
