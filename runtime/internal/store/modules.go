package store

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

const (
	maxModuleTimers = 100_000
	minTimerLead    = time.Second
)

// Modules is the part of a store that holds modules' state and timers.
type Modules struct{ s *Store }

// ModuleServer returns the server under whose name an event of a module is queued.
func ModuleServer(module string, place modules.Place) string {
	if place.Channel.ID == "" {
		return "module/" + module
	}
	return place.Channel.Server
}

// Secret returns bytes that only this store and this module's name determine.
func (m Modules) Secret(module string) []byte {
	mac := hmac.New(sha256.New, m.s.secret)
	mac.Write([]byte("module " + module))
	return mac.Sum(nil)
}

// Value returns the value of a module's key.
func (m Modules) Value(ctx context.Context, module string, scope modules.Channel, key string) (value []byte, found bool, err error) {
	err = m.s.read(ctx, func(c *sqldb.Conn) {
		found = c.Row(`SELECT value FROM module_state WHERE module = ? AND server = ? AND channel = ? AND key = ?`,
			module, scope.Server, scope.ID, blob([]byte(key)))(&value)
	})
	return value, found, err
}

// Entries lists a module's entries, as [modules.Host] describes.
func (m Modules) Entries(ctx context.Context, module string, scope modules.Channel, prefix, after string, limit int,
) (entries []modules.Entry, err error) {
	from := prefix
	if after != "" {
		from = max(prefix, after+"\x00")
	}
	err = m.s.read(ctx, func(c *sqldb.Conn) {
		for row := range c.Rows(`SELECT key, value FROM module_state WHERE module = ? AND server = ? AND channel = ?
			AND key >= ? ORDER BY key LIMIT ?`, module, scope.Server, scope.ID, blob([]byte(from)), max(limit, 0)) {
			var e modules.Entry
			if !row(&e.Key, &e.Value) || len(e.Key) < len(prefix) || e.Key[:len(prefix)] != prefix {
				break
			}
			entries = append(entries, e)
		}
	})
	return entries, err
}

// Commit applies a module's change.
func (m Modules) Commit(ctx context.Context, module string, change modules.Change) error {
	return m.s.write(ctx, func(t *tx) {
		var bytesBefore, timersBefore, bytes, timers int64
		t.Row(`INSERT INTO module_sizes (module) VALUES (?) ON CONFLICT (module) DO UPDATE SET bytes = module_sizes.bytes RETURNING bytes, timers`,
			module)(&bytesBefore, &timersBefore)
		for _, w := range change.Writes {
			writeModuleState(t, module, w)
		}
		for _, timer := range change.Timers {
			setModuleTimer(t, module, timer)
		}
		t.Row(`SELECT bytes, timers FROM module_sizes WHERE module = ?`, module)(&bytes, &timers)
		if change.Quota > 0 && bytes > max(change.Quota, bytesBefore) {
			t.Fail(fmt.Errorf("%w: the module would hold %d bytes, and may hold %d", modules.ErrQuota, bytes, change.Quota))
		}
		if timers > max(maxModuleTimers, timersBefore) {
			t.Fail(fmt.Errorf("%w: a module may have %d timers", modules.ErrQuota, maxModuleTimers))
		}
		if change.PolicyData != nil {
			setPolicyData(t, *change.PolicyData, false)
		}
		for _, e := range change.Events {
			newDoor(t, ModuleServer(module, e.Place), module, fromModule).admit([]mcpl.Event{{
				ID: e.ID, Variant: "module/" + module, Channel: mcpl.Channel{ID: e.Place.Channel.ID}, Thread: e.Place.Thread,
				Content: e.Content, Tags: mcpl.ExpandTags(e.Tags),
			}})
		}
	})
}

// Rows are deleted and inserted, never replaced, because only that fires the triggers that keep the sizes.
func writeModuleState(t *tx, module string, w modules.Write) {
	key := blob([]byte(w.Key))
	t.Exec(`DELETE FROM module_state WHERE module = ? AND server = ? AND channel = ? AND key = ?`,
		module, w.Scope.Server, w.Scope.ID, key)
	if !w.Delete {
		t.Exec(`INSERT INTO module_state VALUES (?, ?, ?, ?, ?)`, module, w.Scope.Server, w.Scope.ID, key, blob(w.Value))
	}
}

func setModuleTimer(t *tx, module string, timer modules.Timer) {
	name := blob([]byte(timer.Name))
	t.Exec(`DELETE FROM module_timers WHERE module = ? AND server = ? AND channel = ? AND name = ?`,
		module, timer.Scope.Server, timer.Scope.ID, name)
	if timer.At.IsZero() {
		return
	}
	atMS := timer.At.UnixMilli()
	t.Exec(`INSERT INTO module_timers (module, server, channel, name, at_ms, due_ms, data, set_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?)`,
		module, timer.Scope.Server, timer.Scope.ID, name, atMS, max(atMS, t.nowMS+minTimerLead.Milliseconds()), blob(timer.Data), t.nowMS)
	t.signal(func(l Listener) { l.ModuleTimersChanged(module) })
}

// DueTimers lists a module's timers.
func (m Modules) DueTimers(ctx context.Context, module string, limit int) ([]pump.Item, error) {
	return m.s.due(ctx, `SELECT id, due_ms FROM module_timers WHERE module = ? ORDER BY due_ms LIMIT ?`, module, limit)
}

// Timer returns a timer and how often its call has failed, if it is still set and is due.
func (m Modules) Timer(ctx context.Context, id int64) (timer *modules.Timer, failures int, err error) {
	err = m.s.read(ctx, func(c *sqldb.Conn) {
		var t modules.Timer
		var atMS int64
		if c.Row(`SELECT server, channel, name, at_ms, data, failures FROM module_timers WHERE id = ? AND due_ms <= ?`,
			id, time.Now().UnixMilli())(&t.Scope.Server, &t.Scope.ID, &t.Name, &atMS, &t.Data, &failures) {
			t.At, timer = time.UnixMilli(atMS), &t
		}
	})
	return timer, failures, err
}

// EndTimer removes a timer that has fired. One that has been set again has a new id, and stays.
func (m Modules) EndTimer(ctx context.Context, id int64) error {
	return m.s.write(ctx, func(t *tx) { t.Exec(`DELETE FROM module_timers WHERE id = ?`, id) })
}

// DelayTimer puts off a timer whose call failed.
func (m Modules) DelayTimer(ctx context.Context, id int64, wait time.Duration) error {
	return m.s.write(ctx, func(t *tx) {
		t.Exec(`UPDATE module_timers SET failures = failures + 1, due_ms = ?, set_ms = ? WHERE id = ?`, t.nowMS+wait.Milliseconds(), t.nowMS, id)
	})
}

// DropTimers cancels all the timers of a module.
func (m Modules) DropTimers(ctx context.Context, module string) error {
	return m.s.write(ctx, func(t *tx) { t.Exec(`DELETE FROM module_timers WHERE module = ?`, module) })
}
