package mcpl

import (
	"context"
	"errors"
	"reflect"
	"time"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
)

// Past any of these, the rest of a tool list is left out.
const (
	maxTools     = 10_000
	maxToolPages = 1000
	maxToolBytes = 64 << 20
)

// toolsPause is the least time between two refreshes of a tool list.
const toolsPause = 100 * time.Millisecond

// toolList is a server's last known tools. It outlives the connection that gave it.
type toolList struct {
	all          []dialect.Tool
	instructions string
	known        bool // a list has come
	failed       bool // the last attempt to list them did
	// Each reason to list again raises asked; answered catches up when that list is in, or has failed.
	asked, answered int
	grant           *grant.Grant // the last one in force, which goes on filtering while the server is down

	visible     []content.Tool // cached for these:
	forSettings *settings
	forGrant    *grant.Grant
}

func (t *toolList) pending() bool { return t.answered < t.asked }

// changeAndReportListed is change for an alteration that may end the wait for the tool list.
func (e *entry) changeAndReportListed(alter func()) {
	listed := false
	e.change(func() {
		waiting := e.tools.pending()
		alter()
		listed = waiting && !e.tools.pending()
	})
	if listed {
		e.report(Change{Kind: ChangeListed})
	}
}

// ServerTools are the tools of one server.
type ServerTools struct {
	Server string
	Prefix string
	Tools  []content.Tool // shared: not to be changed, and the same slice until its contents differ
	// Instructions are the server's own words on how to use it, from its last handshake: UTF-8, cut at 16 KiB.
	Instructions string
	// Known says that the server has listed its tools at least once, so that an empty Tools means that it has none.
	Known bool
	// Pending says that [Registry.AwaitTools] would wait. [ChangeListed] is reported when that ends.
	Pending bool
	// Down says that the server is not connected, or that listing its tools failed. It is never set with Pending.
	Down bool
}

// Tools returns every server, sorted by id, with the tools that its grant and filters let through. It waits for none.
// A server that is down keeps its last list, so that what a model is offered does not change with every reconnect.
func (r *Registry) Tools() (list []ServerTools) {
	for _, e := range r.list() {
		list = append(list, e.serverTools())
	}
	return list
}

// AwaitTools waits until a server's tool list is as fresh as it was asked to be, or the attempt to get it has failed.
// It does not wait for a server that is being retried, or is not in the registry.
func (r *Registry) AwaitTools(ctx context.Context, id string) error {
	e, err := r.find(id)
	if err != nil {
		return nil
	}
	asked := 0
	return e.await(ctx, func() bool {
		if asked == 0 {
			asked = e.tools.asked
		}
		return e.tools.answered >= asked || e.gone
	})
}

func (e *entry) serverTools() ServerTools {
	e.mu.Lock()
	defer e.mu.Unlock()
	t, s := &e.tools, e.settings.Load()
	if e.state == StateConnected {
		t.grant = e.conn.access.grant.Load()
	}
	if t.forSettings != s || t.forGrant != t.grant {
		var visible []content.Tool
		for _, tool := range t.all {
			if permits(s, t.grant, tool) {
				visible = append(visible, tool.Tool)
			}
		}
		if !reflect.DeepEqual(visible, t.visible) {
			t.visible = visible
		}
		t.forSettings, t.forGrant = s, t.grant
	}
	return ServerTools{
		Server: e.id, Prefix: s.ToolPrefix, Tools: t.visible, Instructions: t.instructions,
		Known: t.known, Pending: t.pending(), Down: !t.pending() && (e.state != StateConnected || t.failed),
	}
}

func permits(s *settings, g *grant.Grant, tool dialect.Tool) bool {
	switch g.FeatureSets[tool.FeatureSet].Disabled {
	case grant.NotSelected, grant.CapabilityDenied:
		return false
	}
	return g.Has(grant.Tools) && s.allowsTool(tool.Name)
}

// A toolClient lists and calls a server's tools on one connection.
type toolClient struct {
	remote *remote
	access *access
	entry  *entry // holds the list, which outlives the connection
	states *stateStore

	listDue  wakeup.Signal
	progress progressTable
}

func (tc *toolClient) askForList() {
	tc.entry.change(func() {
		if tc.entry.state == StateConnected && tc.entry.conn.tools == tc { // before that, the first list is still to come
			tc.entry.tools.asked++
			tc.listDue.Raise()
		}
	})
}

// keepListed lists the tools whenever that is due. If it fails the old list stands, and it tries again with backoff.
func (tc *toolClient) keepListed() {
	e, retry := tc.entry, time.AfterFunc(time.Hour, tc.listDue.Raise)
	defer retry.Stop()
	for first, failures := true, 0; tc.listDue.Wait(tc.remote.ctx); first = false {
		retry.Stop()
		var asked int
		e.change(func() { asked = e.tools.asked })
		tools, err := tc.list()
		if !tc.remote.alive() {
			return
		}
		if err != nil {
			tc.remote.warn("tools/list failed: %v", err)
			failures++
			retry.Reset(backoff.Delay(failures, time.Second, 5*time.Minute))
		} else {
			failures = 0
		}
		changed := false
		e.change(func() {
			if e.tools.failed = err != nil; err == nil {
				changed = !reflect.DeepEqual(tools, e.tools.all)
				e.tools.all, e.tools.known, e.tools.grant, e.tools.forSettings = tools, true, tc.access.grant.Load(), nil
			}
		})
		if changed && !first {
			e.report(Change{Kind: ChangeTools})
		}
		e.changeAndReportListed(func() { e.tools.answered, e.trial = max(asked, e.tools.answered), e.trial && e.closing })
		_ = backoff.Sleep(tc.remote.ctx, toolsPause)
	}
}

type listParams struct {
	Cursor *string `json:"cursor,omitempty"`
}

// list reads every page. A list ends at a cursor that is absent, null or one that came before.
func (tc *toolClient) list() (tools []dialect.Tool, err error) {
	if !tc.access.may(grant.Tools) {
		return nil, nil
	}
	var params listParams
	cursors, names, size := map[string]bool{}, map[string]bool{}, 0
	for {
		result, err := tc.remote.call(tc.remote.ctx, "tools/list", params)
		if unimplemented(err) {
			return tools, nil
		} else if err != nil {
			return nil, err
		} else if !result.IsObject() {
			return nil, errors.New("its answer is not an object")
		}
		page, next := dialect.Tools(result, maxTools-len(tools))
		for _, tool := range page {
			if tool.TaskOnly {
				tc.remote.warn("its tool %s is left out, since it runs only as a task, which the host does not support", tool.Name)
			} else if !names[tool.Name] {
				names[tool.Name], tools = true, append(tools, tool)
			}
		}
		if size += len(result.Raw); len(tools) >= maxTools || len(cursors) >= maxToolPages || size > maxToolBytes {
			tc.remote.warn("its list of tools is too long; only the first %d are used", len(tools))
			return tools, nil
		}
		if next == nil || cursors[*next] {
			return tools, nil
		}
		cursors[*next], params.Cursor = true, next
	}
}
