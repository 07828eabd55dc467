package modhost

import (
	"context"

	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// maxBehind is how many observations wait for a module before it misses some.
const maxBehind = 1024

var observed = map[trace.Kind]modules.ObservationKind{
	trace.Routed: modules.ObservedMessage, trace.Unrouted: modules.ObservedMessage, trace.ReplyDelivered: modules.ObservedReply,
	trace.ConversationSpawned: modules.ObservedSpawn, trace.ConversationStopped: modules.ObservedStop,
}

func (s *slot) startObserving() {
	events := s.opts.Bus.Subscribe(maxBehind, func(e *trace.Event) bool {
		kind := observed[e.Kind]
		return kind != "" && (kind != modules.ObservedMessage || e.Module == "" && e.Timer == "" && e.Handover == "" && e.Outcome != trace.OutcomeHeld)
	})
	s.observing.Go(func() {
		defer events.Close()
		for {
			select {
			case e := <-events.Events():
				s.tell(e)
			case <-s.ctx.Done():
				return
			}
		}
	})
}

func (s *slot) tell(e trace.Event) {
	o := modules.Observation{Kind: observed[e.Kind], Time: e.Time, Conversation: e.Conversation}
	if e.Module == "" {
		o.Message = modules.Message{ID: e.MessageID, AuthorID: e.AuthorID, AuthorName: e.AuthorName, Text: e.Text}
	}
	if e.Channel != "" {
		o.Message.Place = modules.Place{Channel: modules.Channel{Server: e.Server, ID: e.Channel}, Thread: e.Thread}
	}
	_, err := call(s.ctx, s, callback.Module, "observer", s.opts.HookTimeout(),
		func(ctx context.Context, h *modules.Hooks) (none struct{}, err error) {
			if h.Observe != nil {
				err = h.Observe(ctx, o)
			}
			return none, err
		})
	s.report(s.ctx, "observe", err)
}
