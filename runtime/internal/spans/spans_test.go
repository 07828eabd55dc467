package spans

import (
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

func TestNoProviderMeansNoAllocation(t *testing.T) {
	tracer, ctx := New(nil), t.Context()
	if n := testing.AllocsPerRun(100, func() {
		tracer.Receive(ctx, "chat", mcpl.Event{ID: "1"}).Finish(nil)
		ctx, turn := tracer.Turn(tracer.Within(ctx, "stored"), "helper", model.Info{}, 1)
		tracer.Link(ctx, "stored")
		_, request := tracer.Model(ctx, model.Info{}, 1)
		request.Answered(model.StopEnd, model.Usage{Input: 1}, nil)
		_, call := tracer.Tool(ctx, "look", "1")
		tracer.Headers(ctx)
		call.Finish(nil)
		turn.End("replied", false)
		_, post := tracer.Deliver(ctx, "stored", "chat")
		post.Finish(nil)
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}
