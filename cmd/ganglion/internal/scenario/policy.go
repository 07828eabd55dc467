package scenario

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/internal/duration"
	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/router"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// maxFirings bounds one wait.
const maxFirings = 100_000

var errFirings = fmt.Errorf("timers fired more than %d times: does one set itself again at once?", maxFirings)

type policyPlayer struct {
	*sandbox.Guest
	agents []string
}

// A policyRun is one scenario of a policy.
type policyRun struct {
	memory *router.Memory
	nowMS  int64
	events int64
}

func (p policyPlayer) begin(_ context.Context, start time.Time) (playFunc, error) {
	p.DropIdle() // a scenario must not pass by what an earlier one left in the guest's memory
	r := &policyRun{
		memory: router.NewMemory(router.Policy{Guest: p.Guest, File: p.Name(), Limits: p.Limits(), Agents: p.agents}),
		nowMS:  start.UnixMilli(),
	}
	return r.play, nil
}

func (r *policyRun) play(ctx context.Context, s *Step) (got effects, err error) {
	if s.Data != nil {
		r.memory.SetData(string(*s.Data))
	}
	switch {
	case s.Tool+s.Hook != "":
		return got, errors.New("the guest is a policy, which has no tools or hooks")
	case s.Wait != "":
		return r.wait(ctx, s)
	}
	event := r.event(r.nowMS)
	message := s.message(r.events)
	event.Message, message.AcceptedMS = &message, r.nowMS
	if s.Handover != "" {
		event.Handover = &wasmabi.Handover{Key: s.Key, Agent: s.Handover}
	}
	if s.Seed != nil {
		event.Seed = uint64(*s.Seed)
	}
	outcome, err := r.memory.Route(ctx, s.channel(), event)
	got.addOutcome(&outcome, message.Text)
	return got, err
}

func (r *policyRun) event(nowMS int64) routestore.Event {
	r.events++
	return routestore.Event{NowMS: nowMS, Seed: routestore.EventSeed(0, r.events)}
}

func (r *policyRun) wait(ctx context.Context, s *Step) (got effects, err error) {
	d, _ := duration.Parse(s.Wait) // checked when the file was read
	r.nowMS += d.Milliseconds()
	for range maxFirings {
		timer, due := r.memory.PopTimer(r.nowMS)
		if !due {
			return got, nil
		}
		event := r.event(timer.DueMS)
		event.Timer = &wasmabi.Timer{Name: timer.Name}
		outcome, err := r.memory.Route(ctx, timer.Channel, event)
		if err != nil {
			return got, err
		}
		got.addOutcome(&outcome, "")
	}
	return got, errFirings
}

// message gives a step the tags that the host would.
func (s *Step) message(serial int64) wasmabi.Message {
	m := wasmabi.Message{
		ID: cmp.Or(s.ID, fmt.Sprint("m", serial)), Thread: s.Thread, Tags: slices.Clone(s.Tags),
		Module: s.Module, FeatureSet: s.FeatureSet, Metadata: pairs("", map[string]any(s.Metadata)),
	}
	switch {
	case s.From != nil:
		m.AuthorID = *s.From
	case s.Module == "" && s.channel().ID != "":
		m.AuthorID = cmp.Or(s.DM, "user1")
	}
	m.AuthorName = cmp.Or(s.Name, m.AuthorID)
	if s.Say != nil {
		m.Text, m.Truncated = strings.ToValidUTF8((*s.Say)[:min(len(*s.Say), wasmabi.MaxText)], ""), len(*s.Say) > wasmabi.MaxText
	}
	for _, a := range s.Attachments[:min(len(s.Attachments), wasmabi.MaxAttachments)] {
		m.Attachments = append(m.Attachments, wasmabi.Attachment(a))
	}
	if s.Mention {
		m.Tags = append(m.Tags, "chat:mention")
	}
	if s.DM != "" && s.Module == "" && !s.ExactTags {
		m.Tags = append(m.Tags, "chat:dm")
	}
	if !s.ExactTags {
		m.Tags = mcpl.ExpandTags(m.Tags)
	}
	return m
}

// addOutcome shows a delivery's text only where the policy has changed it. What a timer did names its channel.
func (e *effects) addOutcome(o *router.Outcome, said string) {
	where := func(thread string) string {
		if o.Timer == nil {
			return ""
		}
		return " in " + place(o.Channel.Server, o.Channel.ID, thread)
	}
	if e.reason = o.Reason; o.Fault != nil {
		e.fail(o.Fault)
	}
	for _, c := range o.Controls {
		turns := ""
		if c.Action.Turns > 1 {
			turns = fmt.Sprint(c.Action.Turns, " turns")
		}
		e.add(c.Action.Kind.String()+" "+cmp.Or(conversation(c.Conversation), "nothing")+where(""), turns)
	}
	for _, s := range o.Stopped {
		e.add("stop "+conversation(s.Conversation)+where(""), s.ClosingPrompt)
	}
	for _, c := range o.Spawned {
		scope := ""
		if c.Scope != wasmabi.ScopeChannel {
			scope = " (" + c.Scope.String() + ")"
		}
		e.add("spawn "+conversation(c)+scope+where(""), describeStart(o.Starts[c.ID]))
	}
	for _, d := range o.Deliveries {
		verb := "deliver "
		if d.Wake {
			verb = "wake "
		}
		if d.Text == said {
			d.Text = ""
		}
		e.add(verb+conversation(d.Conversation)+where(d.Thread), d.Text)
	}
	for _, text := range o.Replies {
		e.add("reply", text)
	}
}

func describeStart(start routestore.Start) string {
	var parts []string
	if start.From.ID != 0 {
		parts = append(parts, "from "+conversation(start.From))
	}
	if start.NoteFrom.ID != 0 {
		parts = append(parts, "note from "+conversation(start.NoteFrom))
	}
	return strings.Join(parts, ", ")
}

func conversation(c routestore.Conversation) string {
	if c.Key == "" {
		return c.Agent
	}
	return c.Agent + "/" + c.Key
}
