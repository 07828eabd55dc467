package scenario

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/internal/duration"
	"github.com/ganglion-rt/ganglion/internal/memhost"
	"github.com/ganglion-rt/ganglion/internal/wasmmodule"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

type modulePlayer struct {
	*wasmmodule.Module
	agent string
}

func loadModule(ctx context.Context, f *File, source sandbox.Source, opts sandbox.Options) (player, error) {
	m, err := wasmmodule.Load(ctx, "NAME", modules.Wasm{Source: source, Allow: f.Allow, SharedState: f.SharedState}, opts)
	if err != nil {
		return nil, errors.New(strings.Replace(err.Error(), "under [modules.NAME]", "at the top of the scenario file", 1))
	}
	return modulePlayer{m, f.Agents[0]}, nil
}

// A moduleRun is one scenario of a module.
type moduleRun struct {
	host  *memhost.Host
	hooks modules.Hooks
	agent string
}

func (p modulePlayer) begin(ctx context.Context, start time.Time) (_ playFunc, err error) {
	r := &moduleRun{host: memhost.New(start), agent: p.agent}
	r.hooks, err = p.Start(ctx, r.host)
	return r.play, err
}

func (r *moduleRun) play(ctx context.Context, s *Step) (got effects, err error) {
	call, err := r.callFor(s, &got)
	if err != nil {
		return got, err
	}
	if err := call(ctx); errors.Is(err, errFirings) || ctx.Err() != nil {
		return got, errors.Join(err, ctx.Err())
	} else if err != nil {
		got.fail(err)
	}
	for _, e := range r.host.TakeEvents() {
		got.add("emit in "+place(e.Place.Channel.Server, e.Place.Channel.ID, e.Place.Thread), content.JoinText(e.Content))
	}
	if data := r.host.TakePolicyData(); data != nil {
		got.add("policy data", string(*data))
	}
	return got, nil
}

// callFor returns the call of the module that a step asks for, which adds its answer to got.
func (r *moduleRun) callFor(s *Step, got *effects) (func(context.Context) error, error) {
	said, channel := s.message(0), s.channel()
	message := modules.Message{
		Place:    modules.Place{Channel: modules.Channel{Server: channel.Server, ID: channel.ID}, Thread: s.Thread},
		AuthorID: said.AuthorID, AuthorName: said.AuthorName, Text: said.Text,
	}
	turn := modules.Turn{Agent: r.agent, Message: message}
	addContext := func(blocks []content.Block, err error) error {
		if len(blocks) > 0 {
			got.add("context", describe(blocks))
		}
		return err
	}
	switch hook := wasmabi.HookKind(s.Hook); {
	case s.Wait != "":
		return func(ctx context.Context) error { return r.wait(ctx, s) }, nil
	case s.Tool != "":
		return r.tool(s, turn, got)
	case hook == wasmabi.HookSeed && r.hooks.Seed != nil:
		spawn := modules.Spawn{Agent: r.agent, Message: message}
		return func(ctx context.Context) error { return addContext(r.hooks.Seed(ctx, spawn)) }, nil
	case hook == wasmabi.HookBeforeTurn && r.hooks.BeforeTurn != nil:
		return func(ctx context.Context) error { return addContext(r.hooks.BeforeTurn(ctx, turn)) }, nil
	case hook != "":
		return nil, fmt.Errorf("the module has no %s hook", hook)
	case r.hooks.Observe == nil:
		return nil, errors.New("the module does not observe, so it is told of no message")
	}
	observed := modules.Observation{Kind: modules.ObservedMessage, Time: r.host.Now(), Message: message}
	return func(ctx context.Context) error { return r.hooks.Observe(ctx, observed) }, nil
}

func (r *moduleRun) tool(s *Step, turn modules.Turn, got *effects) (func(context.Context) error, error) {
	at := slices.IndexFunc(r.hooks.Tools, func(t modules.Tool) bool { return t.Name == s.Tool })
	if at < 0 {
		return nil, fmt.Errorf("the module has no tool named %q", s.Tool)
	}
	input, err := s.Input.json()
	return func(ctx context.Context) error {
		result, err := r.hooks.Tools[at].Run(ctx, turn, input)
		if result.IsError {
			got.add("error", describe(result.Content))
		} else if err == nil {
			got.add("result", describe(result.Content))
		}
		return err
	}, err
}

func (r *moduleRun) wait(ctx context.Context, s *Step) error {
	d, _ := duration.Parse(s.Wait) // checked when the file was read
	firings := 0
	return r.host.Advance(ctx, d, func(ctx context.Context, t modules.Timer) error {
		if firings++; firings > maxFirings {
			return errFirings
		}
		return r.hooks.Timer(ctx, t)
	})
}

func describe(blocks []content.Block) string {
	texts := make([]string, len(blocks))
	for i, b := range blocks {
		if texts[i] = b.Text; b.Type != content.TypeText {
			texts[i] = "[" + b.MIMEType + "]"
		}
	}
	return strings.Join(texts, "\n")
}
