package fleet

import (
	"context"
	"fmt"
	"strings"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// A handler is the [mcpl.Handler] of a fleet's registry. The host answers for the model.
type handler struct {
	Host
	*Fleet
}

func (h handler) functions() mcpl.Handler {
	return mcpl.Handler{
		Admit: h.admit, Changed: h.changed, Infer: h.Infer, Model: h.Model,
		WantOpen: h.opts.Store.WantOpen, LoadState: h.opts.Store.ServerState, SaveState: h.opts.Store.SetServerState,
	}
}

func (h handler) admit(ctx context.Context, server string, events []mcpl.Event) ([]mcpl.Receipt, error) {
	if err := h.opts.Store.AwaitRoom(ctx, server, h.Backlog()); err != nil {
		return nil, err
	}
	admissions, err := h.opts.Store.Admit(ctx, server, events)
	if err != nil {
		return nil, err
	}
	receipts := make([]mcpl.Receipt, len(admissions))
	for i, a := range admissions {
		receipts[i] = a.Receipt
	}
	return receipts, nil
}

func (h handler) changed(change mcpl.Change) {
	e := trace.Event{Server: change.Server}
	if change.Err != nil {
		e.Error = change.Err.Error()
	}
	switch change.Kind {
	case mcpl.ChangeConnected:
		h.connected(change.Server)
		h.ServerChanged(change.Server)
		e.Kind = trace.ServerConnected
	case mcpl.ChangeDropped:
		e.Kind = trace.ServerDropped
	case mcpl.ChangeClosed:
		h.mu.Lock()
		if c := h.claims[change.Server]; c != nil && c.owner == Configured && e.Error != "" && !h.Has(change.Server) {
			h.closed[change.Server] = e.Error
		}
		h.dropClaim(change.Server)
		h.mu.Unlock()
		h.ServerChanged(change.Server)
		e.Kind = trace.ServerClosed
	case mcpl.ChangeManifest:
		e.Kind, e.Reason = trace.ManifestChanged, describeImpacts(change.Impacts)
	case mcpl.ChangeTools:
		h.accounting.begin("the tools of server "+change.Server+" changed", "")
		e.Kind = trace.ToolsChanged
	default:
		return
	}
	h.opts.Bus.Emit(&e)
}

// connected takes the accounting hold before any data of the connection is admitted.
func (f *Fleet) connected(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	why := "server " + id + " connected"
	if c := f.claims[id]; c != nil && c.explicit {
		c.explicit, c.verdict = false, f.accounting.begin(why, id)
	} else {
		f.accounting.begin(why, "")
	}
}

func describeImpacts(impacts []mcpl.Impact) string {
	words := make([]string, len(impacts))
	for i, impact := range impacts {
		words[i] = fmt.Sprintf("%s %s (%s)", impact.Kind, impact.Subject, impact.Disposition)
	}
	return strings.Join(words, "; ")
}
