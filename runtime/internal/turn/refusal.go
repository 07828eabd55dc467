package turn

import (
	"context"
	"errors"
	"slices"
	"sort"
	"strings"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/frame"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const (
	// maxProbes ends a search that has found a guilty message. If there are more, the next refusal finds them.
	maxProbes = 64
	withheld  = "The call ran, but its result cannot be shown: the model's provider refuses it."
)

// diagnose finds what the provider refuses in a request, and takes that out of it. Providers rarely say which part it
// is, so the parts are tried apart, with requests whose answers are thrown away.
func (t *run) diagnose(ctx context.Context, w *window, refusal error) error {
	if t.extras.tokens > 0 {
		t.opts.Log.Warn("a refused request is tried again without the context that servers and modules added", zap.Error(refusal))
		t.extras = extras{}
		return nil
	}
	p := prober{run: t, ctx: ctx}
	if round := w.lastRound(t.turn.ID); round != nil {
		// The tools may have changed since the provider took a request.
		if len(t.box.Offered) > 0 && p.refuses(nil, t.box.Offered) && !p.refuses(nil, nil) {
			t.dropRefusedTools(&p)
		} else if p.err == nil {
			return t.withhold(ctx, round, refusal)
		}
		return p.err
	}

	split := slices.IndexFunc(w.entries, func(e store.Entry) bool { return e.Turn == t.turn.ID && e.Kind != record.EntrySummary })
	if split < 0 {
		split = len(w.entries)
	}
	history, input := w.entries[:split], w.entries[split:]
	switch {
	case !p.refuses(history, t.box.Offered):
		guilty := p.bisect(history, input)
		if p.err == nil {
			return t.park(ctx, guilty, refusal)
		}
	case len(history) > 0 && !p.refuses(nil, t.box.Offered) && p.err == nil:
		if old := (&window{entries: history, costs: w.costs, cut: true}); old.compactable() {
			return t.compact(ctx, old)
		}
		if strings.HasSuffix(frame.Strip(history[0].Message.Text()), summaryIntro+summaryLost) { // nothing is left to take out
			return t.park(ctx, nil, refusal)
		}
		return t.summarize(ctx, history, summaryLost, nil)
	case len(t.box.Offered) > 0 && !p.refuses(nil, nil):
		t.dropRefusedTools(&p)
	case p.err == nil:
		return t.park(ctx, nil, refusal)
	}
	return p.err
}

// dropRefusedTools finds the first tool with which the list is refused. If the provider takes that tool alone, it is
// their number that it minds, and the rest go too.
func (t *run) dropRefusedTools(p *prober) {
	tools := t.box.Offered
	tools = tools[sort.Search(len(tools)-1, func(i int) bool { return p.refuses(nil, tools[:i+1]) }):]
	if p.refuses(nil, tools[:1]) {
		tools = tools[:1]
	}
	if p.err == nil {
		t.agent.refuse(tools)
	}
}

// withhold replaces the results of the last round, which are the only entries that the provider has not taken before.
func (t *run) withhold(ctx context.Context, round []store.Entry, refusal error) error {
	var step store.Step
	for _, e := range round {
		for _, result := range e.Message.Results {
			if content.JoinText(result.Content) != withheld {
				step.Hide = append(step.Hide, e.ID)
				step.Entries = append(step.Entries, resultEntry(result.CallID, content.ErrorResult(withheld)))
			}
		}
	}
	if len(step.Hide) == 0 {
		return t.park(ctx, nil, refusal)
	}
	t.opts.Log.Warn("the provider refuses the results of a tool round", zap.Int64("conversation", t.about.Conversation), zap.Error(refusal))
	return t.ledger.advance(ctx, step)
}

// park takes entries out of the turn, or all of it if none are given.
func (t *run) park(ctx context.Context, guilty []store.Entry, refusal error) error {
	var ids []int64
	for _, e := range guilty {
		ids = append(ids, e.ID)
	}
	var notice *store.Reply
	if t.agent.RefusalNotice != "" && t.to.Channel.ID != "" {
		notice = &store.Reply{Place: t.to, Text: t.agent.RefusalNotice}
	}
	ended, err := t.opts.Store.Refuse(ctx, t.turn, ids, "the model's provider refuses it: "+refusal.Error(), notice)
	if ended {
		t.outcome = record.TurnParked
	}
	return err
}

// A prober makes trial requests. After a failure that is no refusal it makes no more, and its answers mean nothing.
type prober struct {
	run    *run
	ctx    context.Context
	probes int
	err    error
}

func (p *prober) refuses(entries []store.Entry, tools []content.Tool) bool {
	if p.probes++; p.err != nil {
		return true
	}
	check := store.Entry{Message: fromUser(frame.Note("This is only a check of the connection. Answer with OK."))}
	req := p.run.request(append(slices.Clip(entries), check), extras{})
	req.Tools = tools
	_, spent, err := p.run.generate(p.ctx, req)
	if failure, failed := errors.AsType[*model.Error](err); failed && (failure.Kind == model.Refused || failure.Kind == model.TooLong) {
		return true
	}
	if p.err = err; err == nil {
		p.err = p.run.ledger.advance(p.ctx, store.Step{Spent: spent})
	}
	return false
}

// bisect returns guilty ones among items that are refused together after a history. If neither half is refused alone,
// it blames the last item.
func (p *prober) bisect(history, items []store.Entry) (guilty []store.Entry) {
	if len(items) <= 1 {
		return items
	}
	for _, half := range [][]store.Entry{items[:len(items)/2], items[len(items)/2:]} {
		if (guilty == nil || p.probes < maxProbes) && p.refuses(slices.Concat(history, half), p.run.box.Offered) {
			guilty = append(guilty, p.bisect(history, half)...)
		}
	}
	if guilty == nil {
		return items[len(items)-1:]
	}
	return guilty
}
