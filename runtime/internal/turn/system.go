package turn

import (
	"context"
	"fmt"

	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/models"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
)

// A prompted is an agent as one turn has it: with the system prompt that its SystemFunc gave.
type prompted struct{ from, agent *Agent }

// withSystem returns the agent with the turn's own system prompt. It asks for that once, when the model is needed, so a
// failure never cuts off calls that have been stored.
func (t *run) withSystem(ctx context.Context, setup *setup, agent *Agent) (*Agent, error) {
	turn := &t.state.Turn
	switch {
	case t.prompted.from == agent:
		return t.prompted.agent, nil
	case agent.SystemFunc == nil || turn.HasOpenCalls() || turn.Progress.Awaits || turn.Progress.Handover != nil:
		return agent, nil
	}
	given, err := callback.Run(ctx, t.Callbacks, callback.Turn, "the SystemFunc of agent "+agent.Name, setup.HookTimeout, agent.SystemFunc)
	if err != nil {
		return nil, err
	}
	own := *agent
	own.system = prompt.System(agent.System + "\n\n" + text.Valid(given))
	for _, m := range agent.models() {
		if info := models.Limits(m); prompt.Space(info, own.system) < minSpace {
			return nil, fmt.Errorf("its prompt of %d bytes leaves no room in a context of %d tokens", len(given), info.ContextTokens)
		}
	}
	t.prompted = prompted{from: agent, agent: &own}
	return &own, nil
}

// parkForSystem keeps the messages of a turn that has no system prompt.
func (t *run) parkForSystem(ctx context.Context, err error) (conversation.Action, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	why := text.Clip(t.Store.Secrets.Filter().Text(err.Error()), 1000)
	return conversation.Record{Result: conversation.Parking{Why: cause.NoSystem.With(why)}}, nil
}
