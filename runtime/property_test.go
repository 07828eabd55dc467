package runtime_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

var (
	chaosSeed = flag.Uint64("chaos.seed", 1, "the first seed of TestPromisesHoldUnderChaos")
	chaosRuns = flag.Int("chaos.runs", 2, "how many seeds TestPromisesHoldUnderChaos tries")
)

// A seed fixes what each actor does and which steps fail, but not how the actors interleave.
func TestPromisesHoldUnderChaos(t *testing.T) {
	t.Parallel()
	for seed := *chaosSeed; seed < *chaosSeed+uint64(*chaosRuns); seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			c := newChaos(t, seed)
			for life := range uint64(3) {
				c.live(seed*10 + life)
			}
			c.settle()
			c.check()
		})
	}
}

type chaos struct {
	*rig
	servers []*fake // chat is always configured, extra sometimes, own is the program's, and owned a module's
	calm    atomic.Bool

	dice    sync.Mutex
	random  *rand.Rand
	modules tape[*probe]
	acked   tape[string] // as SERVER/CHANNEL/NUMBER, in the order of each channel
	ran     tape[string] // the ids of the tool calls that ran
	allowed tape[string] // the ids of those that someone has tried to approve
	serial  atomic.Int64
}

func newChaos(t *testing.T, seed uint64) *chaos {
	c := &chaos{rig: newRig(t), random: rand.New(rand.NewPCG(seed, 0))}
	for _, id := range []string{"chat", "extra", "own", "owned"} {
		f := newFake(t, id)
		f.handle("featureSets/update", func(gjson.Result) (object, bool) {
			if c.trouble(8) != nil {
				return object{"code": -32603, "message": "injected"}, false
			}
			return object{"accepted": true}, true
		})
		f.handle("channels/publish", func(gjson.Result) (object, bool) { return object{"delivered": c.trouble(10) == nil}, true })
		c.servers = append(c.servers, f)
	}
	c.onReply = func(context.Context, runtime.Reply) error {
		if err := c.trouble(10); err != nil {
			return errors.Join(err, mcpl.ErrRefused)
		}
		return nil
	}
	c.agent.Tools = []runtime.Tool{runtime.Func("act", "", func(_ context.Context, in struct{ ID string }) (string, error) {
		c.ran.add(in.ID)
		return "acted", c.trouble(5)
	}), runtime.Func("pay", "", func(_ context.Context, in struct{ ID string }) (string, error) {
		if c.ran.add(in.ID); !slices.Contains(c.allowed.all(), in.ID) {
			t.Errorf("call %s ran with no approval", in.ID)
		}
		return "paid", c.trouble(5)
	})}
	c.agent.ApproveTools, c.agent.Handover, c.config.DefaultAgent = []string{"pay"}, []string{"other"}, "helper"
	c.config.Agents = append(c.config.Agents, runtime.Agent{Name: "other", Model: c.model, Tools: c.agent.Tools[:1], Handover: []string{"helper"}})
	c.script(func(ctx context.Context, req model.Request) (model.Response, error) {
		if err := c.trouble(15); err != nil {
			return model.Response{}, err
		}
		switch {
		case c.trouble(8) != nil:
			return calling("pay", fmt.Sprintf(`{"ID": "%d"}`, c.serial.Add(1)))(ctx, req)
		case c.trouble(12) != nil: // one of the two is refused
			return calling("handover", `{"agent": "other", "note": "yours"}`, "handover", `{"agent": "helper", "note": "yours"}`)(ctx, req)
		case c.trouble(3) != nil:
			return calling("act", fmt.Sprintf(`{"ID": "%d"}`, c.serial.Add(1)))(ctx, req)
		}
		return acknowledge(ctx, req)
	})
	return c
}

// trouble fails one time in n.
func (c *chaos) trouble(n int) error {
	c.dice.Lock()
	defer c.dice.Unlock()
	if c.random.IntN(n) == 0 && !c.calm.Load() {
		return errors.New("injected")
	}
	return nil
}

func (c *chaos) newModule() *probe {
	p := &probe{onStop: func(context.Context) error { return c.trouble(5) }}
	p.onStart = func(ctx context.Context, host modules.Host) error {
		_ = host.Connect(ctx, c.servers[3].Server)
		return c.trouble(8)
	}
	running := func(hook string) {
		if len(p.life.all()) != 1 {
			c.t.Errorf("%s ran on a module whose life is %v", hook, p.life.all())
		}
	}
	p.hooks.Seed = func(context.Context, modules.Spawn) ([]content.Block, error) {
		running("Seed")
		return nil, c.trouble(2)
	}
	p.hooks.BeforeTurn = func(context.Context, modules.Turn) ([]content.Block, error) {
		running("BeforeTurn")
		return nil, c.trouble(4)
	}
	if c.trouble(2) != nil {
		p.hooks.Account = func(context.Context) error { running("Account"); return c.trouble(8) }
	}
	c.modules.add(p)
	return p
}

func (c *chaos) configure(random *rand.Rand) runtime.Config {
	config := c.snapshot()
	config.Servers, config.Modules = []mcpl.Server{c.servers[0].Server, c.servers[1].Server}[:1+random.IntN(2)], nil
	config.Servers[0].Headers = map[string]string{"Edition": fmt.Sprint(random.IntN(4) / 3)}
	config.Policy.Source.Config = fmt.Appendf(nil, `{"idle_ttl": "%dh"}`, 1+random.IntN(8)/7)
	if random.IntN(2) == 0 {
		config.Modules = []runtime.Module{{Name: "configured", Go: c.newModule()}}
	}
	return config
}

// live runs one runtime, with actors that race its start, each other and its stop.
func (c *chaos) live(seed uint64) {
	c.config = c.configure(rand.New(rand.NewPCG(seed, 1)))
	c.make()
	var actors sync.WaitGroup
	var stopped atomic.Bool
	starting := c.Subscribe(trace.ServerConnected, trace.ModuleStarted, trace.StateChanged)
	actors.Go(func() { _ = c.Start(background) })
	<-starting.Events()
	for actor := range uint64(5) {
		actors.Go(func() {
			random := rand.New(rand.NewPCG(seed, 2+actor))
			for range 25 {
				wasStopped := stopped.Load()
				var err error
				if actor < 3 {
					err = c.talk(random, actor)
				} else {
					err = c.operate(random)
				}
				if wasStopped && err == nil {
					c.t.Error("a call succeeded after the stop")
				}
			}
			if actor == 3 {
				_ = c.Stop(background)
				stopped.Store(true)
			}
		})
	}
	actors.Wait()
	for _, f := range c.servers {
		for _, l := range f.links.all() {
			receive(c.t, l.gone)
		}
	}
}

// talk sends a message on a channel that is the actor's alone. One with no answer is sent again, as servers do.
func (c *chaos) talk(random *rand.Rand, actor uint64) error {
	if actor == 2 {
		word := fmt.Sprintf("app/dm%d/%d", random.IntN(5), c.serial.Add(1))
		m := message(strings.Split(word, "/")[1], word)
		m.ID = word
		sent, err := c.app.Send(background, m)
		if err == nil {
			c.acked.add(word)
			ctx, cancel := context.WithTimeout(background, 20*time.Millisecond)
			defer cancel()
			_, _ = sent.Wait(ctx)
		}
		return err
	}
	f, channel := c.servers[random.IntN(2)*random.IntN(4)], fmt.Sprint("dm", actor+1)
	word, err := fmt.Sprintf("%s/%s/%d", f.ID, channel, c.serial.Add(1)), errors.New("not acknowledged")
	for range 1 + random.IntN(2) {
		if links := f.links.all(); len(links) > 0 {
			answer, _ := links[len(links)-1].call("channels/incoming", object{"messages": []object{incoming(channel, word)}})
			if answer.Get("result.results.0.accepted").Bool() && err != nil {
				c.acked.add(word)
				err = nil
			}
		}
	}
	select { // a pause, so that the traffic spans the operations
	case <-time.After(10 * time.Millisecond):
	case <-c.Done():
	}
	return err
}

func (c *chaos) operate(random *rand.Rand) (err error) {
	ctx, cancel := context.WithTimeout(background, []time.Duration{time.Millisecond, time.Second, time.Second}[random.IntN(3)])
	defer cancel()
	f := c.servers[random.IntN(4)]
	switch random.IntN(16) {
	case 0:
		return c.Connect(ctx, c.servers[2].Server)
	case 1:
		return c.Disconnect(ctx, c.servers[1+random.IntN(3)].ID)
	case 2:
		if links := f.links.all(); len(links) > 0 {
			links[len(links)-1].hangUp()
		}
		return c.Reconcile(ctx)
	case 3:
		return c.Reconnect(ctx, f.ID)
	case 4, 5:
		_, err = c.Reload(ctx, c.configure(random))
	case 6:
		return c.AddModule(ctx, runtime.Module{Name: "added", Go: c.newModule()})
	case 7:
		return c.RemoveModule(ctx, []string{"added", "configured"}[random.IntN(2)])
	case 8:
		return errors.Join(c.Quiesce(ctx), c.Resume(background))
	case 9:
		return c.Start(ctx)
	case 10:
		_, err = c.Ask(ctx, "", "one shot")
	case 11:
		_, err = c.Retry(ctx)
	case 12, 13:
		return c.decide(ctx, random)
	default:
		_, err = c.Undo(ctx, 1+random.Int64N(12), 1, runtime.MoveOptions{})
	}
	return err
}

// decide approves or denies each call that waits.
func (c *chaos) decide(ctx context.Context, random *rand.Rand) error {
	waiting, err := c.Approvals(ctx)
	for _, call := range waiting {
		if random.IntN(3) == 0 {
			_ = c.Deny(ctx, call.ID, "")
			continue
		}
		c.allowed.add(gjson.GetBytes(call.Input, "ID").Str)
		_ = c.Approve(ctx, call.ID)
	}
	return err
}

// settle lets a last runtime finish everything in peace.
func (c *chaos) settle() {
	c.calm.Store(true)
	c.config.Servers, c.config.Modules = nil, nil
	for _, f := range c.servers {
		c.config.Servers = append(c.config.Servers, f.Server)
	}
	c.start()
	events := c.Subscribe()
	must(c.t, c.Resume(background))
	_, err := c.Retry(background)
	must(c.t, err)
	for _, word := range c.acked.all() {
		for outcome := c.story(word).Outcome; outcome == record.OutcomePending || outcome == record.OutcomeAwaiting; outcome = c.story(word).Outcome {
			must(c.t, c.decide(background, rand.New(rand.NewPCG(0, 0))))
			receive(c.t, events.Events())
		}
	}
}

var words = regexp.MustCompile(`^(\w+/dm\d)/\d+$`)

func isCancelled(a record.Approval) bool { return a.State == record.ApprovalCancelled }

func (c *chaos) check() {
	t := c.t
	for _, p := range c.modules.all() {
		if life := p.life.all(); len(life) != 0 && (len(life) != 2 || life[0] != "started" || life[1] == "started") {
			t.Errorf("a module's life was %v", life)
		}
	}
	ran := slices.Sorted(slices.Values(c.ran.all()))
	equal(t, len(slices.Compact(slices.Clone(ran))), len(ran))
	c.checkRequests()

	conversations, err := c.records().Conversations(background, record.ConversationFilter{Stopped: true})
	must(t, err)
	heard := map[string][]string{}
	for _, conversation := range slices.Backward(conversations) {
		history, err := c.records().History(background, conversation.ID, record.Page{Limit: 1000})
		must(t, err)
		for _, e := range history {
			if e.Kind == record.EntryMessage && words.MatchString(e.Text) {
				channel := conversation.Channels[0].Server + "/" + conversation.Channels[0].ID
				equal(t, words.FindStringSubmatch(e.Text)[1], channel)
				heard[channel] = append(heard[channel], e.Text)
			}
		}
	}

	last := map[string]int{}
	for _, word := range c.acked.all() {
		story, channel := c.story(word), words.FindStringSubmatch(word)[1]
		at := slices.Index(heard[channel], word)
		switch {
		case len(story.Moves) > 0:
			equal(t, fmt.Sprint(word, at, story.Deliveries[0].State), fmt.Sprint(word, -1, record.DeliveryRead))
		case story.Outcome != record.OutcomeReplied && !slices.ContainsFunc(story.Approvals, isCancelled):
			t.Errorf("%s is %s: %s", word, story.Outcome, story.Why)
		case at < 0 || slices.Contains(heard[channel][at+1:], word):
			t.Errorf("%s is lost or doubled in %v", word, heard[channel])
		case len(story.Decisions) > 1: // it was parked, which is the one exception to order
		case at < last[channel]:
			t.Errorf("%s is out of order in %v", word, heard[channel])
		default:
			last[channel] = at
		}
	}
	t.Logf("%d messages, %d modules, %d tool calls", len(c.acked.all()), len(c.modules.all()), len(ran))
}
