package mcpl

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

// A rig is a registry with a host that remembers what it is given.
type rig struct {
	*Registry
	t     *testing.T
	ctx   context.Context
	host  *host
	logs  *observer.ObservedLogs
	fakes sync.Map
}

func newRig(t *testing.T) *rig {
	core, logs := observer.New(zap.InfoLevel)
	r := &rig{t: t, ctx: t.Context(), logs: logs, host: &host{states: map[string][]byte{}, news: make(chan struct{})}}
	r.Registry = NewRegistry(Handler{
		Admit: r.host.Admit, AwaitRoom: r.host.AwaitRoom, FindChannels: r.host.FindChannels, WantOpen: r.host.WantOpen, Infer: r.host.Infer, Model: r.host.Model,
		LoadState: r.host.LoadState, SaveState: r.host.SaveState, Changed: r.host.Changed,
	}, Options{Logger: zap.New(core)})
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		must(t, r.Close(ctx))
	})
	return r
}

// bubble runs a test against fakes, on a clock that moves only when everything waits. It fails on a leaked goroutine.
func bubble(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.open = func(_ context.Context, s *settings, _ func(string)) (transport.Transport, error) {
			f, _ := r.fakes.Load(s.ID)
			return f.(*fake).open()
		}
		test(t, r)
	})
}

func (r *rig) fake(id string) *fake {
	f := newFake(r, id)
	r.fakes.Store(id, f)
	return f
}

// offering returns a fake named chat with a manifest of its own.
func (r *rig) offering(manifest string) *fake {
	f := r.fake("chat")
	f.manifest = manifest
	return f
}

func (r *rig) post(server string, p Post) error {
	_, err := r.Publish(r.ctx, server, p)
	return err
}

func (r *rig) toolNames() (names []string) {
	for _, server := range r.Tools() {
		for _, tool := range server.Tools {
			names = append(names, server.Prefix+"--"+tool.Name)
		}
	}
	return names
}

// pass lets time go by in a bubble.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// meanwhile runs a call that will block in a bubble, and returns where its error will arrive.
func meanwhile(call func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- call() }()
	synctest.Wait()
	return done
}

// A host is a Handler in memory. Its hooks are set before a server connects.
type host struct {
	admit    func(context.Context, string, []Event) ([]Receipt, error) // runs before the events are kept
	infer    func(context.Context, InferenceRequest) (InferenceResult, error)
	changed  func(Change)
	wantOpen []string
	full     bool // its backlog never has room

	mu      sync.Mutex
	news    chan struct{}
	events  []Event
	changes []Change
	states  map[string][]byte
}

func (h *host) record(change func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	change()
	close(h.news)
	h.news = make(chan struct{})
}

// await waits, outside a bubble, until the host has heard enough for a condition to hold.
func (h *host) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.After(30 * time.Second); ; {
		h.mu.Lock()
		news := h.news
		h.mu.Unlock()
		if holds() {
			return
		}
		select {
		case <-news:
		case <-limit:
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (h *host) Admit(ctx context.Context, server string, events []Event) (receipts []Receipt, err error) {
	if h.admit != nil {
		if receipts, err = h.admit(ctx, server, events); err != nil {
			return nil, err
		}
	}
	h.record(func() { h.events = append(h.events, events...) })
	if receipts == nil {
		receipts = make([]Receipt, len(events))
	}
	return receipts, nil
}

func (h *host) AwaitRoom(ctx context.Context, _ string) {
	if h.full {
		<-ctx.Done()
	}
}

func (h *host) FindChannels(context.Context, string, []string) (map[string]Channel, error) {
	known := map[string]Channel{}
	for _, e := range h.admitted() {
		known[e.Channel.ID], known[e.Channel.RawID] = e.Channel, e.Channel
	}
	return known, nil
}

// stall makes Admit wait for a server until the returned function is called.
func (h *host) stall(slow string) (release func()) {
	released := make(chan struct{})
	h.admit = func(ctx context.Context, server string, _ []Event) ([]Receipt, error) {
		if server == slow {
			select {
			case <-released:
			case <-ctx.Done():
			}
		}
		return nil, ctx.Err()
	}
	return func() { close(released); synctest.Wait() }
}

func (h *host) WantOpen(_ context.Context, _ string, channels []string) ([]string, error) {
	return slices.DeleteFunc(slices.Clone(channels), func(id string) bool { return !slices.Contains(h.wantOpen, id) }), nil
}

func (h *host) Infer(ctx context.Context, _ string, req InferenceRequest) (InferenceResult, error) {
	if h.infer != nil {
		return h.infer(ctx, req)
	}
	return InferenceResult{Text: "thought", Model: "small", InputTokens: 30, OutputTokens: 10}, nil
}

func (h *host) Model() ModelInfo { return ModelInfo{ID: "small", Vendor: "test", ContextTokens: 1000} }

func (h *host) LoadState(_ context.Context, server, featureSet string) ([]byte, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.states[server+" "+featureSet], nil
}

func (h *host) SaveState(_ context.Context, server, featureSet string, state []byte) error {
	h.record(func() { h.states[server+" "+featureSet] = state })
	return nil
}

func (h *host) Changed(c Change) {
	if h.changed != nil {
		h.changed(c)
	}
	h.record(func() { h.changes = append(h.changes, c) })
}

func (h *host) admitted() []Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.events)
}

func (h *host) lastEvent(t *testing.T) Event {
	t.Helper()
	events := h.admitted()
	if len(events) == 0 {
		t.Fatal("nothing was admitted")
	}
	return events[len(events)-1]
}

func (h *host) texts() (texts []string) {
	for _, e := range h.admitted() {
		texts = append(texts, content.JoinText(e.Content))
	}
	return texts
}

// changesOf leaves out ChangeListed, which has tests of its own.
func (h *host) changesOf(server string) []Change {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(h.changes), func(c Change) bool { return c.Server != server || c.Kind == ChangeListed })
}

// story returns the kinds of a server's changes, in order.
func (h *host) story(server string) string {
	var kinds []string
	for _, c := range h.changesOf(server) {
		kinds = append(kinds, string(c.Kind))
	}
	return strings.Join(kinds, " ")
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func list(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// has checks members of a frame, given as pairs of a path and its JSON. Empty JSON means that the member is absent.
func has(t *testing.T, frame gjson.Result, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := frame.Get(pair[0]).Raw; got != pair[1] {
			t.Errorf("%s is %s, want %s, in %.600s", pair[0], cmp.Or(got, "absent"), cmp.Or(pair[1], "none"), frame.Raw)
		}
	}
}

func accepted(t *testing.T, answer gjson.Result) {
	t.Helper()
	if !answer.Get("result.accepted").Bool() && answer.Get("result.results.#.accepted").Raw != "[true]" {
		t.Errorf("not accepted: %s", answer.Raw)
	}
}

func retryable(t *testing.T, answer gjson.Result) {
	t.Helper()
	has(t, answer, "error.code", "-32000", "error.data.retryable", "true")
}

func contains(t *testing.T, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) {
		t.Errorf("%q is not in %.1000q", part, text)
	}
}

func lacks(t *testing.T, text, part string) {
	t.Helper()
	if strings.Contains(text, part) {
		t.Errorf("%q is in %.1000q", part, text)
	}
}

func is(t *testing.T, err, target error) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Errorf("got error %v, want %v", err, target)
	}
}

func says(t *testing.T, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("got error %v, want one that says %q", err, part)
	}
}
