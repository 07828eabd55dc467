package turn

import (
	"context"

	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/spans"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// beginSpan begins the span of a run. A turn that waits has another when it goes on.
func (t *run) beginSpan(ctx context.Context) (context.Context, spans.Span) {
	of := &t.state.Turn.Conversation
	var info model.Info
	if chain := t.setup.Load().chains[of.Agent]; len(chain) > 0 {
		info = chain[0].Info
	}
	return t.Spans.Turn(ctx, of.Agent, info, of.ID)
}

// linkSpan ties a run to the traces of the other messages that it answers.
func (t *run) linkSpan(ctx context.Context, arrivals []conversation.Arrival) {
	for i := range arrivals {
		if trace := arrivals[i].Trace; trace != t.state.Turn.Wake.Trace {
			t.Spans.Link(ctx, trace)
		}
	}
}

func (t *run) endSpan(span spans.Span, err error) {
	switch outcome := t.state.Turn.Outcome; {
	case outcome != record.TurnRunning:
		span.End(string(outcome), outcome == record.TurnParked)
	case err != nil:
		span.End("interrupted", true)
	default:
		span.End("waiting", false)
	}
}
