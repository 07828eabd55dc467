package turn

import (
	"context"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/models"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/toolbox"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// gear is the model that a turn would ask now, its tools, and the room that they leave.
type gear struct {
	chain    models.Chain
	model    *models.Model
	paused   bool
	box      *toolbox.Box
	space    int // for tools and messages
	room     int
	keptRoom int // that of the agent's own model, if that is more
}

func (p *parts) equip(setup *setup, agent *Agent, turn *conversation.Turn) gear {
	g := gear{chain: setup.chains[agent.Name]}
	var ready bool
	g.model, ready = g.chain.Pick()
	space := prompt.Space(g.model.Info, agent.system)
	if ceiling := turn.Conversation.Gauge.Ceiling; ceiling > 0 {
		space = min(space, ceiling)
	}
	g.box = p.tools.Offer(toolbox.Order{Kit: agent.kit, Origin: turn.Wake.Channel.Server, Budget: space / 2, Refused: g.model.Refusals.Current()})
	g.paused, g.space, g.room = !ready, space, prompt.Room(space, g.box.Tokens)
	g.keptRoom = g.room
	if g.model != g.chain[0] {
		g.keptRoom = max(g.room, prompt.Room(prompt.Space(g.chain[0].Info, agent.system), g.box.Tokens))
	}
	return g
}

// next gathers the facts, and asks the state machine what to do.
func (t *run) next(ctx context.Context) (conversation.Action, error) {
	turn, setup := &t.state.Turn, t.setup.Load()
	agent := setup.Agents[turn.Conversation.Agent]
	switch {
	case turn.Outcome != record.TurnRunning:
		return conversation.Done{}, nil
	case t.calls.underWay() && (ctx.Err() != nil || agent == nil): // those may finish, and no more start
		return conversation.AwaitCalls{}, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case agent == nil:
		return conversation.Record{Result: conversation.Parking{Why: cause.NoAgent.With(turn.Conversation.Agent)}}, nil
	}
	agent, err := t.withSystem(ctx, setup, agent)
	if err != nil {
		return t.parkForSystem(ctx, err)
	}
	t.agent = agent
	err = t.observe(ctx, setup)
	return conversation.Next(t.state), err
}

func (t *run) observe(ctx context.Context, setup *setup) (err error) {
	s, turn, agent := &t.state, &t.state.Turn, t.agent
	// Calls are looked up among the tools that the model was offered.
	if t.gear.box == nil || !turn.HasOpenCalls() {
		t.gear = t.equip(setup, agent, turn)
	}
	g := &t.gear
	prompt.Measure(s.History)
	s.Facts = conversation.Facts{
		Now: time.Now(), To: agent.destination(turn), OneShot: turn.ID == 0, MaxRounds: agent.MaxToolRounds,
		RefusalNotice: agent.RefusalNotice, TroubleNotice: agent.TroubleNotice,
		Model: g.model.Info.ID, Paused: g.paused, Tools: g.box.Names, Room: g.room, KeptRoom: g.keptRoom,
		Gathered: t.session.gathered, Steering: !agent.NoSteer,
	}
	t.setting = prompt.Setting{
		Turn: turn.ID, Model: g.model.Info, System: agent.system, Tools: g.box.Offered, ToolTokens: g.box.Tokens, Room: g.room,
		Nowhere: s.To.Channel.ID == "" && turn.Wake.Kind == conversation.ArrivalMessage,
	}
	if !turn.Progress.NoExtras {
		t.setting.Extras = prompt.NewExtras(t.session.injections, g.box.Servers, g.room)
	}
	s.Extras = t.setting.Extras.Tokens()
	if s.History.Tokens()+s.Extras > g.room {
		s.Surplus = t.setting.Surplus(s.History)
	}
	s.ToolList = t.tools.ToolList(g.box, turn, s.Now)
	for i, call := range turn.Calls {
		lane := t.tools.Lane(g.box, turn, call, setup.Turns)
		lane.UnderWay = t.calls.running[i]
		s.Lanes = append(s.Lanes, lane)
	}
	if s.Gathered && !turn.HasOpenCalls() {
		if err := t.readSteers(ctx); err != nil {
			return err
		}
	}
	if !turn.Progress.Answered {
		s.Budget, err = t.turns.Budget(ctx, turn.Wake.Author())
	}
	return err
}

// waitIsOver reports whether the turn has committed a wait that it would not begin now.
func (t *run) waitIsOver(ctx context.Context) bool {
	setup, wait := t.setup.Load(), t.state.Turn.Wait
	if t.state.Turn.Outcome != record.TurnRunning {
		return false
	}
	t.agent, t.gear = setup.Agents[t.agent.Name], gear{}
	if t.agent == nil || t.observe(ctx, setup) != nil {
		return true
	}
	switch wait.For.Code {
	case cause.Provider:
		return t.awaitedModel && t.gear.chain.Up()
	case cause.Budget:
		return t.state.Budget.For.IsZero()
	case cause.ToolList:
		return t.state.ToolList.For != wait.For
	}
	return !slices.ContainsFunc(t.state.Lanes, func(lane conversation.Lane) bool { return lane.Busy != "" })
}

// waitersLike returns the turns that wait for what a turn does.
func waitersLike(turn *conversation.Turn) store.Waiters {
	w := store.Waiters{For: turn.Wait.For, Agent: turn.Conversation.Agent}
	if w.For.Code != cause.ServerBusy {
		w.For.Detail = ""
	}
	return w
}
