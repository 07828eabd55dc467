package turn

import (
	"context"
	"crypto/rand"
	"slices"
	"strconv"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/toolbox"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A session is a turn as servers and modules know it: they have been told that it began, and have given their
// injections. The zero value has told no one.
type session struct {
	turn       int64
	gathered   bool
	inference  *mcpl.ActiveInference // nil in a one-shot run
	injections []mcpl.Injection
}

func (s *session) gather(ctx context.Context, t *run) {
	turn, to := &t.state.Turn, t.state.To
	s.turn, s.gathered = turn.ID, true
	if !t.state.OneShot {
		servers := t.Fleet.Registry()
		if wake := &turn.Wake; wake.Channel.ID != "" && wake.Module == "" && !turn.Progress.Answered && turn.Progress.Failures == 0 {
			servers.Acknowledge(wake.Channel.Server, wake.Channel.ID, wake.MessageID)
		}
		s.inference = servers.BeginInference(ctx, mcpl.Inference{
			ID: "inf_" + rand.Text(), Conversation: strconv.FormatInt(turn.Conversation.ID, 10), Turn: turn.Conversation.Turns - 1,
			UserText: t.about.Message.Text, Model: describe(t.gear.model.Info),
			Server: to.Channel.Server, Channel: to.Channel.ID, Thread: to.Thread,
			Origin: &mcpl.Origin{Server: turn.Wake.Channel.Server, Channel: turn.Wake.Channel.ID},
		})
		s.injections = slices.Clone(s.inference.Injections())
	}
	if blocks := t.Modules.BeforeTurn(ctx, t.about); len(blocks) > 0 {
		s.injections = append(s.injections, mcpl.Injection{Position: mcpl.PositionBeforeUser, Content: blocks})
	}
	for i := range s.injections {
		s.injections[i].Content = prompt.Plain(toolbox.WithoutSecrets(s.injections[i].Content, t.Store.Secrets.Filter()))
	}
}

func describe(info model.Info) mcpl.ModelInfo {
	return mcpl.ModelInfo{ID: info.ID, Vendor: info.Provider, ContextTokens: info.ContextTokens}
}

func (s *session) end(phase mcpl.Phase, answer string) {
	if s != nil && s.inference != nil {
		s.inference.End(phase, answer)
	}
}

func (s *session) finish(end conversation.End) {
	if end.Outcome == record.TurnReplied || end.Outcome == record.TurnSilent {
		s.end(mcpl.PhaseCompleted, end.Answer)
	} else {
		s.end(mcpl.PhaseFailed, "")
	}
}

// cutOff ends the session of a run that could not go on.
func (s *session) cutOff(ctx context.Context) {
	if ctx.Err() != nil {
		s.end(mcpl.PhaseAborted, "")
	} else {
		s.end(mcpl.PhaseFailed, "")
	}
}

// pause returns the session to go on with after a turn's wait, or nil. It lasts through a wait for a server, which is
// a part of the turn's work. The agent does not seem to be typing while its provider is down.
func (s *session) pause(turn *conversation.Turn) *session {
	if code := turn.Wait.For.Code; turn.Outcome == record.TurnRunning && (code == cause.ToolList || code == cause.ServerBusy) {
		return s
	}
	s.end(mcpl.PhaseFailed, "")
	return nil
}
