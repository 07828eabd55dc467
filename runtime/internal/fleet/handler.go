package fleet

import (
	"context"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// handler is how the registry reaches the store and the rest of the runtime.
func (f *Fleet) handler() mcpl.Handler {
	host, s := f.opts.Host, f.opts.Store
	return mcpl.Handler{
		Admit: f.admitForReceipts, AwaitRoom: f.awaitRoom, Changed: f.changed, Infer: host.Infer, Model: host.Model,
		WantOpen: s.Channels.WantOpen, FindChannels: s.Channels.Find, Refused: f.refused, Launching: s.SetEndpoint,
		LoadState: s.ServerState, SaveState: s.SetServerState, Command: host.Command, Cursors: cursors{s.Modules},
	}
}

func (f *Fleet) refused(ctx context.Context, server string, refusals []mcpl.Refusal) {
	if err := f.opts.Store.Channels.NoteRefusals(ctx, server, refusals); err != nil {
		f.opts.Log.Debug("refusals were not recorded", zap.String("server", server), zap.Error(err))
	}
}

func (f *Fleet) awaitRoom(ctx context.Context, server string) {
	_ = f.opts.Store.Journal.AwaitRoom(ctx, server, f.opts.Host.Backlog()) // a store that has closed says so again at the write
}

func (f *Fleet) admitForReceipts(ctx context.Context, server string, events []mcpl.Event) ([]mcpl.Receipt, error) {
	admissions, err := f.opts.Store.Journal.Admit(ctx, server, events)
	if err != nil {
		return nil, err
	}
	receipts := make([]mcpl.Receipt, len(admissions))
	for i, a := range admissions {
		receipts[i] = a.Receipt
	}
	return receipts, nil
}

func (f *Fleet) changed(change mcpl.Change) {
	e := trace.Event{Server: change.Server}
	if change.Err != nil {
		e.Error = change.Err.Error()
	}
	switch change.Kind {
	case mcpl.ChangeConnected:
		f.connected(change.Server)
		f.opts.Host.ServerChanged(change.Server)
		e.Kind = trace.ServerConnected
	case mcpl.ChangeDropped:
		e.Kind = trace.ServerDropped
	case mcpl.ChangeClosed:
		f.gone(change.Server, e.Error)
		f.opts.Host.ServerChanged(change.Server)
		e.Kind = trace.ServerClosed
	case mcpl.ChangeManifest:
		e.Kind, e.Reason = trace.ManifestChanged, describeImpacts(change.Impacts)
	case mcpl.ChangeTools:
		f.accounting.begin("the tools of server "+change.Server+" changed", "")
		e.Kind = trace.ToolsChanged
	case mcpl.ChangeListed:
		f.opts.Host.ToolsListed(change.Server)
		return
	default:
		return
	}
	f.opts.Bus.Emit(&e)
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

// gone frees the id of a server that has closed for good, and remembers why a configured one did so by itself.
func (f *Fleet) gone(id, cause string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if c := f.claims[id]; c != nil && c.owner == Configured && cause != "" && !f.registry.Has(id) {
		f.closed[id] = cause
	}
	f.dropClaim(id)
}

func describeImpacts(impacts []mcpl.Impact) string {
	words := make([]string, len(impacts))
	for i, impact := range impacts {
		words[i] = fmt.Sprintf("%s %s (%s)", impact.Kind, impact.Subject, impact.Disposition)
	}
	return strings.Join(words, "; ")
}
