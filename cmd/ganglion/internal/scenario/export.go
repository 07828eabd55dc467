package scenario

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/BurntSushi/toml"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/router"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// Export writes a stored message as a scenario that expects what its policy last decided. Up to before earlier
// messages of its channel lead up to it, at their own times, and expect nothing.
func Export(ctx context.Context, story record.Story, routings iter.Seq2[record.Routing, error], before int) (string, error) {
	if len(story.Decisions) == 0 {
		return "", fmt.Errorf("no policy has been asked about it: %s", story.Why)
	}
	seq := story.Decisions[len(story.Decisions)-1].Seq
	past := router.NewMemory(router.Policy{})
	var lead []record.Routing
	for r, err := range routings {
		if err != nil {
			return "", err
		}
		outcome, err := follow(ctx, past, r)
		switch {
		case err != nil:
			return "", err
		case r.Seq == seq && r.Erased:
			return "", errors.New("its content has been erased")
		case r.Seq == seq:
			return write(story, append(lead, r), &outcome)
		case r.Message != nil && !r.Erased && !r.Lapsed && r.Fault == "" && r.Channel.Server == story.Channel.Server && r.Channel.ID == story.Channel.ID:
			lead = append(lead, r)
			lead = lead[max(0, len(lead)-before):]
		}
	}
	return "", errors.New("its decision is no longer stored")
}

// follow applies a stored decision again, to learn which conversations its keys pointed at.
func follow(ctx context.Context, past *router.Memory, r record.Routing) (router.Outcome, error) {
	for due := true; due; { // firings are in the record, so these would only pile up
		_, due = past.PopTimer(r.NowMS)
	}
	if r.Fault != "" {
		r.Decision = nil
	}
	return past.Follow(ctx, r.Channel, routestore.Event{NowMS: r.NowMS, Message: r.Message, Timer: r.Timer, Handover: r.Handover, Lapsed: r.Lapsed}, r.Decision)
}

func write(story record.Story, routings []record.Routing, outcome *router.Outcome) (string, error) {
	var steps []Step
	var inForce string
	for i, r := range routings {
		if gap := r.NowMS - routings[max(i-1, 0)].NowMS; gap > 0 {
			steps = append(steps, Step{Wait: (time.Duration(gap) * time.Millisecond).String()})
		}
		if steps = append(steps, stepOf(r)); r.Data != inForce {
			steps[len(steps)-1].Data, inForce = new(data(r.Data)), r.Data
		}
	}
	last := &steps[len(steps)-1]
	if outcome.Fault == nil { // otherwise the scenario is for the day that it no longer faults
		got := effects{lines: []string{}}
		got.addOutcome(outcome, *last.Say)
		last.Expect = &got.lines
	}

	text, err := toml.Marshal(struct {
		Name  string    `toml:"name"`
		Start time.Time `toml:"start"`
	}{"Message " + routings[len(routings)-1].Message.ID + ": " + story.Why, time.UnixMilli(routings[0].NowMS).UTC()})
	var out strings.Builder
	fmt.Fprintf(&out, "\n[[scenario]]\n%ssteps = [\n", text)
	for _, step := range steps {
		fields, stepErr := inline(step)
		fmt.Fprintf(&out, "  { %s },\n", fields)
		err = errors.Join(err, stepErr)
	}
	return out.String() + "]\n", err
}

func stepOf(r record.Routing) Step {
	m, seed := r.Message, int64(r.Seed)
	s := Step{
		Server: r.Channel.Server, Label: r.Channel.Label, Platform: r.Channel.Platform, Thread: m.Thread,
		ID: m.ID, From: &m.AuthorID, Name: m.AuthorName, Module: m.Module, FeatureSet: m.FeatureSet,
		Say: &m.Text, Tags: m.Tags, Metadata: table{}, Seed: &seed,
	}
	switch r.Channel.Kind {
	case wasmabi.KindDM:
		s.DM = r.Channel.ID
	case wasmabi.KindGroupDM:
		s.GroupDM = r.Channel.ID
	default:
		s.Channel = r.Channel.ID
	}
	if r.Handover != nil {
		s.Handover, s.Key = r.Handover.Agent, r.Handover.Key
	}
	for _, a := range m.Attachments {
		s.Attachments = append(s.Attachments, Attachment(a))
	}
	s.ExactTags = !slices.Equal(s.message(0).Tags, m.Tags)
	for _, p := range m.Metadata {
		switch earlier := s.Metadata[p.Key].(type) {
		case string:
			s.Metadata[p.Key] = []string{earlier, p.Value}
		case []string:
			s.Metadata[p.Key] = append(earlier, p.Value)
		default:
			s.Metadata[p.Key] = p.Value
		}
	}
	return s
}

// inline returns the inside of a step's inline table. The encoder writes each key on a line, but metadata as a section.
func inline(s Step) (string, error) {
	attachments := make([]string, len(s.Attachments))
	for i, a := range s.Attachments {
		text, err := toml.Marshal(a)
		if err != nil {
			return "", err
		}
		attachments[i] = "{ " + joinLines(string(text)) + " }"
	}
	s.Attachments = nil
	text, err := toml.Marshal(s)
	own, metadata, has := strings.Cut(string(text), "\n[metadata]\n")
	if own = joinLines(own); has {
		own += ", metadata = { " + joinLines(metadata) + " }"
	}
	if len(attachments) > 0 {
		own += ", attachments = [" + strings.Join(attachments, ", ") + "]"
	}
	return own, err
}

func joinLines(lines string) string {
	fields := strings.Split(strings.TrimSpace(lines), "\n")
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	return strings.Join(fields, ", ")
}
