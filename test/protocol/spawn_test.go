package protocol

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model/anthropic"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// A slowSeed holds up every spawn until it is released, and then fails those that the first message caused, if asked.
type slowSeed struct {
	entered   func()
	released  chan struct{}
	failFirst bool
}

func (s *slowSeed) Start(context.Context, modules.Host) (modules.Hooks, error) {
	return modules.Hooks{Seed: func(ctx context.Context, spawn modules.Spawn) ([]content.Block, error) {
		if spawn.Trunk {
			return nil, nil
		}
		s.entered()
		select {
		case <-s.released:
		case <-ctx.Done():
		}
		if s.failFirst && strings.Contains(spawn.Message.Text, "first") {
			return nil, errors.New("the seed is not to be had")
		}
		return nil, ctx.Err()
	}}, nil
}

func (*slowSeed) Stop(context.Context, modules.StopReason) error { return nil }

// paths are the ways in which a mention can arrive.
var paths = map[string]func(c chat, text string){
	"plain message":     func(c chat, text string) { c.Say("general", text) },
	"coalesced message": func(c chat, text string) { c.incoming("general", text, "initial") },
	"deferred batch":    func(c chat, text string) { c.push("general", text, "deferred") },
}

func TestMessageDuringASpawnGoesWhereItWouldHaveGoneJustAfter(t *testing.T) {
	t.Parallel()
	for _, pair := range [][2]string{
		{"plain message", "coalesced message"}, {"coalesced message", "plain message"},
		{"plain message", "deferred batch"}, {"deferred batch", "plain message"},
	} {
		for ending, fails := range map[string]bool{"succeeds": false, "fails": true} {
			t.Run("a "+pair[1]+" while the spawn for a "+pair[0]+" "+ending, func(t *testing.T) {
				t.Parallel()
				duringASpawn(t, paths[pair[0]], paths[pair[1]], fails)
			})
		}
	}
}

func duringASpawn(t *testing.T, first, second func(chat, string), fails bool) {
	c, model, entered := chat{harness.NewServer(t), t}, harness.NewModel(t), make(chan struct{})
	c.renderIDs()
	seed := &slowSeed{entered: sync.OnceFunc(func() { close(entered) }), released: make(chan struct{}), failFirst: fails}
	rt, err := runtime.New(runtime.Config{
		Dir:     t.TempDir(),
		People:  runtime.People{Allow: []string{"*"}},
		Agents:  []runtime.Agent{{Name: "a", Model: anthropic.New("none", "scripted", anthropic.WithBaseURL(model.URL))}},
		Servers: []mcpl.Server{{ID: "chat", Command: c.Command, Args: c.Args}},
		Modules: []runtime.Module{{Name: "seed", Go: seed}},
	})
	harness.Must(t, err)
	harness.Must(t, rt.Start(t.Context()))
	defer func() { harness.Must(t, rt.Stop(context.Background())) }()
	c.Ready(1)

	first(c, "@first")
	select {
	case <-entered:
	case <-time.After(harness.Patience):
		t.Fatal("the first message began no spawn")
	}
	second(c, "@second")
	close(seed.released)
	c.Reply("general", "@second")

	heard, parked := []string{"@first", "@second"}, 0
	if fails {
		heard, parked = heard[1:], 1
	}
	once(t, strings.Join(c.Replies("general"), "\n"), heard...)
	status, err := rt.Status(t.Context())
	harness.Must(t, err)
	if status.Parked != parked || status.Conversations > 2 || status.Counts[trace.Unrouted] != 0 {
		t.Errorf("%d parked, in %d conversations, after %v", status.Parked, status.Conversations, status.Counts)
	}
	if fails { // nothing was lost
		if len(model.Saw("@first")) > 0 {
			t.Error("the parked message was read")
		}
		_, err := rt.Retry(t.Context())
		harness.Must(t, err)
		c.Reply("general", "@first")
	}
}
