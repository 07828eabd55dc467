package turn

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/frame"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/tokens"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func (a *Agent) describeModel() mcpl.ModelInfo {
	return mcpl.ModelInfo{ID: a.info.ID, Vendor: a.info.Provider, ContextTokens: a.info.ContextTokens}
}

// Model describes the model that answers servers' requests: the default agent's.
func (r *Runner) Model() mcpl.ModelInfo { return r.settings.Load().Default.describeModel() }

// Infer makes one attempt at a server's request. The model is given nothing of any agent or conversation.
func (r *Runner) Infer(ctx context.Context, server string, in mcpl.InferenceRequest) (mcpl.InferenceResult, error) {
	if err := r.checkBudget(ctx); err != nil {
		return mcpl.InferenceResult{}, err
	}
	agent := r.settings.Load().Default
	req := model.Request{System: in.System, MaxTokens: min(cmp.Or(in.MaxTokens, agent.info.MaxTokens), agent.info.MaxTokens), OnText: in.OnText}
	size := tokens.Text(in.System) + req.MaxTokens
	var entries []store.Entry
	for _, m := range in.Messages {
		e := store.Entry{Message: fromUser(frame.Plain(m.Content))}
		if m.Assistant {
			e.Kind, e.Message.Role = record.EntryAssistant, model.Assistant
		}
		entries, size = append(entries, e), size+tokens.Message(e.Message)
	}
	if size > agent.info.ContextTokens {
		return mcpl.InferenceResult{}, fmt.Errorf("the request has about %d tokens, and the model takes %d", size, agent.info.ContextTokens)
	}
	req.Messages = assemble(entries)

	resp, spent, err := (&run{Runner: r, agent: agent}).generate(ctx, req)
	if failure, failed := errors.AsType[*model.Error](err); failed && failure.Kind == model.Transient {
		err = fmt.Errorf("%w: %w", mcpl.ErrBusy, err)
	}
	if err != nil {
		return mcpl.InferenceResult{}, err
	}
	spent.Agent = "server/" + server
	return mcpl.InferenceResult{
		Text: resp.Message.Text(), Model: agent.info.ID, Truncated: resp.Stop == model.StopMaxTokens,
		InputTokens: resp.Usage.Total() - resp.Usage.Output, OutputTokens: resp.Usage.Output,
	}, r.opts.Store.Spend(context.WithoutCancel(ctx), *spent)
}
