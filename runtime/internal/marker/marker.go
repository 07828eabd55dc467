// Package marker sends the awareness marks that the store holds, as calls of a server's tools add_reaction and
// remove_reaction. Each server is sent one call at a time, which keeps a removal behind its mark. Nothing else waits for it.
package marker

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

const (
	emoji         = "💤"
	callTimeout   = 10 * time.Second
	serversAtOnce = 16
	// downRest is how long a server that is down is left alone, unless it connects before then.
	downRest = time.Minute
)

// A Caller calls a server's tool. Its errors are those of [mcpl.Registry.CallTool].
type Caller func(ctx context.Context, server string, call mcpl.ToolCall) (content.Result, error)

// A Marker is safe for concurrent use.
type Marker struct {
	*pump.Pump
	ledger store.Marks
	call   Caller

	mu    sync.Mutex
	lanes []*lane // a pump's item is an index into these
}

type lane struct {
	server    string
	changes   int
	restUntil int64
}

// New returns a marker that is paused.
func New(ledger store.Marks, call Caller, log *zap.Logger) *Marker {
	m := &Marker{ledger: ledger, call: call}
	m.Pump = pump.New(pump.Job{
		Due: m.due, Work: m.work, Workers: func() int { return serversAtOnce },
		Failed: func(err error) { log.Error("awareness marks could not be sent", zap.Error(err)) },
	})
	return m
}

// ServerChanged says that a server may have connected, so that its marks need wait no longer.
func (m *Marker) ServerChanged(server string) {
	m.mu.Lock()
	at := m.find(server)
	if at >= 0 {
		m.lanes[at].changes++
		m.lanes[at].restUntil = 0
	}
	m.mu.Unlock()
	if at >= 0 {
		m.Kick()
	}
}

func (m *Marker) find(server string) int {
	return slices.IndexFunc(m.lanes, func(l *lane) bool { return l.server == server })
}

func (m *Marker) due(ctx context.Context, _ int) (items []pump.Item, err error) {
	due, err := m.ledger.Due(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	for server, atMS := range due {
		at := m.find(server)
		if at < 0 {
			at, m.lanes = len(m.lanes), append(m.lanes, &lane{server: server})
		}
		items = append(items, pump.Item{ID: int64(at), AtMS: max(atMS, m.lanes[at].restUntil)})
	}
	return items, err
}

// work sends a server all that is due, or rests it if it turns out to be down.
func (m *Marker) work(ctx context.Context, at int64) error {
	for ctx.Err() == nil {
		m.mu.Lock()
		l := m.lanes[at]
		before := l.changes
		m.mu.Unlock()
		mark, err := m.ledger.Begin(ctx, l.server)
		if mark == nil || err != nil {
			return err
		}
		result, why := m.send(ctx, mark)
		if err := m.ledger.End(ctx, mark, result, why); err != nil {
			return err
		}
		if result == store.MarkNotSent {
			m.mu.Lock()
			if l.changes == before {
				l.restUntil = time.Now().Add(downRest).UnixMilli()
			}
			m.mu.Unlock()
			return nil
		}
	}
	return nil
}

func (m *Marker) send(ctx context.Context, mark *store.Mark) (store.MarkResult, string) {
	call := mcpl.ToolCall{Name: "add_reaction"}
	if mark.Remove {
		call.Name = "remove_reaction"
	}
	call.Input, _ = json.Marshal(map[string]string{"channelId": mark.Channel, "messageId": mark.Message, "emoji": emoji}) // strings always encode
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	switch result, err := m.call(ctx, mark.Server, call); {
	case errors.Is(err, mcpl.ErrDown), errors.Is(err, mcpl.ErrUnknownServer):
		return store.MarkNotSent, ""
	case errors.Is(err, mcpl.ErrRefused):
		return store.MarkRefused, err.Error()
	case err != nil:
		return store.MarkUnanswered, err.Error()
	case result.IsError:
		return store.MarkRefused, content.JoinText(result.Content)
	}
	return store.MarkConfirmed, ""
}
