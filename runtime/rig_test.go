package runtime_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/internal/store/storetest"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/postgres"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func TestMain(m *testing.M) {
	// While one guest of the bundled policy is open, no runtime has to load its compiled code.
	wasm, _ := builtin.Policy()
	if _, err := sandbox.Load(background, sandbox.Source{Wasm: wasm}, sandbox.Options{Agents: []string{"helper"}}); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// patience bounds every wait. It is long, since the machine may be busy.
const patience = 60 * time.Second

var background = context.Background()

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErr(t testing.TB, err, target error, words ...string) {
	t.Helper()
	if err == nil || target != nil && !errors.Is(err, target) {
		t.Fatalf("got error %v, want %v", err, target)
	}
	holds(t, err.Error(), words...)
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func same[T comparable](t testing.TB, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// holds checks that text has the words in order, and none of those that begin with "!".
func holds(t testing.TB, text string, words ...string) {
	t.Helper()
	rest := text
	for _, word := range words {
		var found bool
		if absent, negated := strings.CutPrefix(word, "!"); negated && strings.Contains(text, absent) {
			t.Fatalf("%q is in %.2000s", absent, text)
		} else if negated {
			continue
		}
		if _, rest, found = strings.Cut(rest, word); !found {
			t.Fatalf("%q is missing or out of order in %.2000s", word, text)
		}
	}
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return value
}

func async(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	return done
}

// A tape is a list that a test can wait on.
type tape[T any] struct {
	mu    sync.Mutex
	items []T
	grown chan struct{}
}

func (l *tape[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.items = append(l.items, item); l.grown != nil {
		close(l.grown)
		l.grown = nil
	}
}

func (l *tape[T]) all() []T { return l.where(func(T) bool { return true }) }

func (l *tape[T]) where(match func(T) bool) []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.items), func(item T) bool { return !match(item) })
}

// await returns the nth item that matches, counted from 1.
func (l *tape[T]) await(t testing.TB, n int, match func(T) bool) T {
	t.Helper()
	for deadline := time.After(patience); ; {
		l.mu.Lock()
		if l.grown == nil {
			l.grown = make(chan struct{})
		}
		grown := l.grown
		l.mu.Unlock()
		if found := l.where(match); len(found) >= n {
			return found[n-1]
		}
		select {
		case <-grown:
		case <-deadline:
			all := l.all()
			t.Fatalf("match %d never came; the last items are %+v", n, all[max(0, len(all)-10):])
		}
	}
}

func (l *tape[T]) nth(t testing.TB, n int) T {
	t.Helper()
	return l.await(t, n, func(T) bool { return true })
}

// A latch stops whoever passes it until it is opened.
type latch struct {
	reached chan struct{}
	opened  chan struct{}
	open    func()
}

func newLatch(t testing.TB) *latch {
	l := &latch{reached: make(chan struct{}, 1000), opened: make(chan struct{})}
	l.open = sync.OnceFunc(func() { close(l.opened) })
	context.AfterFunc(t.Context(), l.open)
	return l
}

func (l *latch) pass(ctx context.Context) error {
	select {
	case l.reached <- struct{}{}:
	default:
	}
	select {
	case <-l.opened:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// A rig is a runtime with one agent, an in-process server named app, and a model that acknowledges what it hears.
type rig struct {
	*runtime.Runtime
	t      testing.TB
	config runtime.Config
	shard  string // its name, if the data is in PostgreSQL
	agent  *runtime.Agent
	model  *scripted.Model
	app    *runtime.Local

	mu      sync.Mutex
	step    scripted.Step
	onReply func(context.Context, runtime.Reply) error
	events  tape[trace.Event]
	replies tape[runtime.Reply]
}

func newRig(t testing.TB) *rig {
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	r := &rig{t: t, step: acknowledge}
	r.model = scripted.Always(func(ctx context.Context, req model.Request) (model.Response, error) {
		r.mu.Lock()
		step := r.step
		r.mu.Unlock()
		return step(ctx, req)
	})
	r.config = runtime.Config{Dir: t.TempDir(), Agents: []runtime.Agent{{Name: "helper", Model: r.model}}}
	r.config.People.Allow = []string{"*"}
	r.agent = &r.config.Agents[0]
	if url := os.Getenv(pgtest.Variable); url != "" { // as under make test-postgres
		var err error
		r.shard = pgtest.Name()
		pgtest.DropLater(t, url, "ganglion_"+r.shard)
		r.config.Cluster, err = postgres.New(postgres.Options{Database: url, Name: r.shard, Node: "a", Lease: patience})
		must(t, err)
	} else {
		storetest.CopyEmpty(t, r.config.Dir)
	}
	return r
}

// newFileRig is newRig for a test of SQLite's file or its directory.
func newFileRig(t testing.TB) *rig {
	if os.Getenv(pgtest.Variable) != "" {
		t.Skip("it is about SQLite")
	}
	return newRig(t)
}

func (r *rig) script(step scripted.Step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.step = step
}

// make makes a new runtime on the rig's directory.
func (r *rig) make() *rig {
	r.t.Helper()
	rt, err := runtime.New(r.snapshot())
	must(r.t, err)
	events := rt.Subscribe()
	go func() {
		for e := range events.Events() {
			r.events.add(e)
		}
	}()
	r.Runtime, r.app = rt, rt.Local("app", func(ctx context.Context, reply runtime.Reply) error {
		if r.onReply != nil {
			if err := r.onReply(ctx, reply); err != nil {
				return err
			}
		}
		r.replies.add(reply)
		return nil
	})
	r.t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(background, patience)
		defer cancel()
		if err := rt.Stop(ctx); ctx.Err() != nil {
			r.t.Error(err)
		}
	})
	return r
}

func (r *rig) snapshot() runtime.Config {
	c := r.config
	c.Agents, c.Servers, c.Modules = slices.Clone(c.Agents), slices.Clone(c.Servers), slices.Clone(c.Modules)
	return c
}

func (r *rig) start() *rig {
	r.t.Helper()
	must(r.t, r.make().Start(background))
	return r
}

func (r *rig) restart() {
	r.t.Helper()
	must(r.t, r.Stop(background))
	r.start()
}

func (r *rig) reload() runtime.Changes {
	r.t.Helper()
	changes, err := r.Reload(background, r.snapshot())
	must(r.t, err)
	return changes
}

func (r *rig) policy(settings string) { r.config.Policy.Source.Config = []byte(settings) }

func (r *rig) module(name string, m modules.Module) {
	r.config.Modules = append(r.config.Modules, runtime.Module{Name: name, Go: m})
}

func (r *rig) tool(name string, run func(context.Context) (string, error)) {
	r.agent.Tools = append(r.agent.Tools, runtime.Func(name, "", func(ctx context.Context, _ struct{}) (string, error) { return run(ctx) }))
}

// message is a direct message, unless its channel begins with #. Then it is a mention if its text begins with @.
func message(channel, text string) runtime.Message {
	m := runtime.Message{Channel: channel, Text: text, AuthorID: "u1"}
	if strings.HasPrefix(channel, "#") {
		m.ChannelKind, m.Mention = "channel", strings.HasPrefix(text, "@")
	}
	return m
}

func (r *rig) post(m runtime.Message) *runtime.Sent {
	r.t.Helper()
	sent, err := r.app.Send(background, m)
	must(r.t, err)
	return sent
}

func (r *rig) send(channel, text string) *runtime.Sent {
	r.t.Helper()
	return r.post(message(channel, text))
}

func (r *rig) wait(sent *runtime.Sent, want record.Outcome) runtime.Outcome {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(background, patience)
	defer cancel()
	outcome, err := sent.Wait(ctx)
	if err != nil || outcome.Kind != want {
		r.t.Fatalf("the outcome is %+v (%v), want %s", outcome, err, want)
	}
	return outcome
}

// say returns the reply to a message.
func (r *rig) say(channel, text string) string {
	r.t.Helper()
	return r.wait(r.send(channel, text), record.OutcomeReplied).Reply
}

func (r *rig) await(n int, kind trace.Kind) trace.Event {
	r.t.Helper()
	return r.events.await(r.t, n, func(e trace.Event) bool { return e.Kind == kind })
}

func (r *rig) status() runtime.Status {
	r.t.Helper()
	status, err := r.Status(background)
	must(r.t, err)
	return status
}

func (r *rig) count(kind trace.Kind) int { return int(r.status().Counts[kind]) }

func (r *rig) serverIDs() (ids []string) {
	for _, s := range r.status().Servers {
		ids = append(ids, s.ID)
	}
	return ids
}

func (r *rig) records() record.Reader {
	r.t.Helper()
	records, err := r.Records()
	must(r.t, err)
	return records
}

func (r *rig) story(id string) record.Story {
	r.t.Helper()
	stories, err := r.records().Explain(background, id)
	if err != nil || len(stories) != 1 {
		r.t.Fatalf("%d stories of %s: %v", len(stories), id, err)
	}
	return stories[0]
}

func (r *rig) lastRequest() model.Request {
	requests := r.model.Requests()
	return requests[len(requests)-1]
}

// seen is all the text of the last request.
func (r *rig) seen() string { return flat(r.lastRequest()) }

func flat(req model.Request) string {
	text := req.System
	for _, m := range req.Messages {
		text += "\n" + textOf(m)
	}
	return text
}

func textOf(m model.Message) (text string) {
	for _, result := range m.Results {
		text += content.JoinText(result.Content) + "\n"
	}
	return text + m.Text()
}

var frames = regexp.MustCompile(`<message[^>]*>\n|\n</message>`)

// acknowledge answers with what is new in a request.
func acknowledge(ctx context.Context, req model.Request) (model.Response, error) {
	heard := frames.ReplaceAllString(textOf(req.Messages[len(req.Messages)-1]), "")
	resp, err := scripted.Say("re: "+strings.Join(strings.Fields(heard), " "))(ctx, req)
	resp.Usage = model.Usage{Input: 10, Output: 5}
	return resp, err
}

// calling makes calls, given as names and inputs in turn, and then acknowledges their results.
func calling(namesAndInputs ...string) scripted.Step {
	return func(ctx context.Context, req model.Request) (resp model.Response, err error) {
		if len(req.Messages[len(req.Messages)-1].Results) > 0 {
			return acknowledge(ctx, req)
		}
		for call := range slices.Chunk(namesAndInputs, 2) {
			one, _ := scripted.Call(call[0], call[1])(ctx, req)
			resp.Message.Calls = append(resp.Message.Calls, one.Message.Calls...)
		}
		return resp, nil
	}
}

// after is a step behind a latch.
func after(l *latch, step scripted.Step) scripted.Step {
	return func(ctx context.Context, req model.Request) (model.Response, error) {
		if err := l.pass(ctx); err != nil {
			return model.Response{}, err
		}
		return step(ctx, req)
	}
}

func toolNames(req model.Request) (names []string) {
	for _, tool := range req.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// A probe is a module that notes its starts and stops.
type probe struct {
	hooks   modules.Hooks
	onStart func(context.Context, modules.Host) error
	onStop  func(context.Context) error
	life    tape[string]
	hosts   tape[modules.Host]
}

func (p *probe) Start(ctx context.Context, host modules.Host) (modules.Hooks, error) {
	if p.onStart != nil {
		if err := p.onStart(ctx, host); err != nil {
			return modules.Hooks{}, err
		}
	}
	p.hosts.add(host)
	p.life.add("started")
	return p.hooks, nil
}

func (p *probe) Stop(ctx context.Context, reason modules.StopReason) error {
	p.life.add(string(reason))
	if p.onStop != nil {
		return p.onStop(ctx)
	}
	return nil
}

func toolOf(name string, run func(context.Context) string) modules.Tool {
	return modules.Tool{Tool: content.Tool{Name: name}, Run: func(ctx context.Context, _ modules.Turn, _ json.RawMessage) (content.Result, error) {
		return content.TextResult(run(ctx)), nil
	}}
}
