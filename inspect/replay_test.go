package inspect_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/inspect"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model/echo"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type host struct {
	*runtime.Runtime
	t      *testing.T
	config runtime.Config
}

func start(t *testing.T, settings string) *host {
	t.Parallel()
	h := &host{t: t, config: runtime.Config{Dir: t.TempDir(), Agents: []runtime.Agent{{Name: "helper", Model: echo.New()}}}}
	h.config.Policy.Source.Config = []byte(settings)
	var err error
	h.Runtime, err = runtime.New(h.config)
	must(t, err)
	h.Local("app", nil)
	must(t, h.Start(t.Context()))
	t.Cleanup(func() { must(t, h.Stop(context.Background())) })
	return h
}

func (h *host) reload(settings string, limits sandbox.Limits) {
	h.config.Policy = runtime.Policy{Source: sandbox.Source{Config: []byte(settings)}, Limits: limits}
	_, err := h.Reload(h.t.Context(), h.config)
	must(h.t, err)
}

// say sends messages on a channel, each in a thread named for it. Those that begin with @ are mentions.
func (h *host) say(channel string, texts ...string) {
	for _, text := range texts {
		m := runtime.Message{Channel: channel, ChannelKind: mcpl.KindChannel, ID: text, Text: text, Thread: text, Mention: text[0] == '@'}
		sent, err := h.Send(h.t.Context(), "app", m)
		must(h.t, err)
		_, err = sent.Wait(h.t.Context())
		must(h.t, err)
	}
}

func (h *host) replay(settings string, limits sandbox.Limits, inForce bool) inspect.Report {
	source, agents := sandbox.Source{Name: "candidate", Config: []byte(settings)}, []string{"helper"}
	source.Wasm, source.Entry = builtin.Policy()
	guest, err := sandbox.Load(h.t.Context(), source, sandbox.Options{Agents: agents, Limits: limits})
	must(h.t, err)
	defer guest.Close()
	dir, err := inspect.Open(h.config.Dir)
	must(h.t, err)
	defer dir.Close()
	report, err := inspect.Replay(h.t.Context(), dir, guest, inspect.ReplayOptions{Agents: agents, InForce: inForce})
	must(h.t, err)
	return report
}

func (h *host) differs(report inspect.Report, want string) {
	h.t.Helper()
	var got []string
	for _, d := range report.Differences {
		got = append(got, fmt.Sprint(d.Kind, " ", d.Count, " ", d.Examples[0].MessageID+d.Examples[0].Timer))
	}
	if strings.Join(got, ", ") != want {
		h.t.Fatalf("want %q, got %q in %+v", want, got, report)
	}
}

var defaults sandbox.Limits

func TestCandidateIsToldApartByWhatItWouldChange(t *testing.T) {
	h := start(t, "{}")
	h.say("general", "before", "@hello", "chatter", "@again")
	for settings, want := range map[string]string{
		`{}`:                              "",
		`{"bind": {"channel": "always"}}`: "somewhere 1 before, conversations 1 @hello",
		`{"bind": {"channel": "never"}}`:  "nowhere 3 @hello",
		`{"wake": {"channel": "always"}}`: "wake 1 chatter",
		`{"scope": "thread"}`:             "nowhere 1 chatter, elsewhere 2 @hello",
	} {
		h.differs(h.replay(settings, defaults, false), want)
	}
	report := h.replay("{}", sandbox.Limits{Actions: 2}, false)
	h.differs(report, "fault 2 @hello, nowhere 1 chatter")
	if report.Messages != 4 || report.Recorded != (inspect.Totals{Routed: 3, Conversations: 1, Wakes: 2}) || report.Candidate.Faults != 2 {
		t.Fatalf("%+v", report)
	}
}

func TestPolicyInForceShowsNoDifferenceOverItsSpan(t *testing.T) {
	const idling = `{"idle_ttl": "1s", "scope": "agent"}`
	h := start(t, `{"scope": "thread"}`)
	h.say("general", "@early")
	h.reload(idling, defaults)
	stops := h.Subscribe(trace.ConversationStopped)
	h.say("general", "@hello", "chatter")
	h.say("random", "@there")
	for e := range stops.Events() {
		if e.Conversation != 1 {
			break
		}
	}
	h.say("random", "late", "@next")
	h.say("private", "@secret")
	must(t, h.Forget(t.Context(), runtime.ForgetTarget{Conversation: 3}))
	h.say("random", "afterwards")

	report := h.replay(idling, defaults, true)
	h.differs(report, "")
	if report.Erased == 0 || report.Recorded.Stops == 0 || report.Recorded != report.Candidate {
		t.Fatalf("%+v", report)
	}
	if h.replay(idling, defaults, false).Changed == 0 {
		t.Fatal("the earlier policy made no difference")
	}
}

func TestTimerThatOnlyOnePolicyHasIsADifference(t *testing.T) {
	h := start(t, `{"idle_ttl": "1s"}`)
	stops := h.Subscribe(trace.ConversationStopped)
	h.say("general", "@hello")
	<-stops.Events()
	h.say("general", "late")
	h.differs(h.replay(`{"idle_ttl": "1h"}`, defaults, false), "somewhere 1 late, conversations 1 idle")
	h.differs(h.replay(`{"idle_ttl": "999ms"}`, defaults, false), "conversations 2 idle")
}

func TestParkedMessageIsReplayedOnce(t *testing.T) {
	h := start(t, "{}")
	h.reload("{}", sandbox.Limits{Actions: 2})
	h.say("general", "@hello")
	h.reload("{}", defaults)
	h.say("general", "@again")
	report := h.replay("{}", defaults, false)
	h.differs(report, "mended 1 @hello")
	if report.Messages != 2 {
		t.Fatalf("%+v", report)
	}
}

func TestDirectoryWithNoStoreIsNamed(t *testing.T) {
	dir := t.TempDir()
	if _, err := inspect.Open(dir); err == nil || !strings.Contains(err.Error(), "no store in "+dir) {
		t.Fatal(err)
	}
}

// A journal is a record written by a test.
type journal struct {
	record.Reader
	hash     string
	routings []record.Routing
}

func (j *journal) Policies(context.Context) ([]record.Policy, error) {
	return []record.Policy{{Epoch: 1, Hash: j.hash}}, nil
}

func (j *journal) Routings(context.Context) (iter.Seq2[record.Routing, error], int64, error) {
	return func(yield func(record.Routing, error) bool) {
		for _, r := range j.routings {
			if !yield(r, nil) {
				return
			}
		}
	}, int64(len(j.routings)), nil
}

func TestPolicyInForceIsShownTheTimesThatItSawOfASharedConversation(t *testing.T) {
	source, agents := sandbox.Source{Config: []byte(`{"scope": "agent", "idle_ttl": "1s"}`)}, []string{"helper"}
	source.Wasm, source.Entry = builtin.Policy()
	guest, err := sandbox.Load(t.Context(), source, sandbox.Options{Agents: agents})
	must(t, err)
	defer guest.Close()

	j := &journal{hash: guest.Hash()}
	say := func(channel string, nowMS, sawWakeMS int64, tags ...string) {
		route := wasmabi.Route{
			NowMS: nowMS, Channel: wasmabi.Channel{Server: "app", ID: channel, Kind: wasmabi.KindChannel},
			Message: &wasmabi.Message{ID: fmt.Sprint(nowMS), Tags: tags},
		}
		if sawWakeMS != 0 {
			route.Bindings = []wasmabi.Binding{{Key: "agent:helper", Agent: "helper", Scope: wasmabi.ScopeShared, LastWakeMS: sawWakeMS}}
			route.Timers = []wasmabi.ArmedTimer{{Name: "idle", AtMS: 2000}}
		}
		r := record.Routing{Epoch: 1, Event: nowMS, NowMS: nowMS, Channel: route.Channel, Message: route.Message, Decision: new(wasmabi.Decision)}
		must(t, guest.Route(t.Context(), &route, r.Decision))
		j.routings = append(j.routings, r)
	}
	changed := func() int {
		report, err := inspect.Replay(t.Context(), j, guest, inspect.ReplayOptions{Agents: agents})
		must(t, err)
		return report.Changed
	}
	say("general", 1000, 0, "chat:addressed")
	say("random", 1999, 0, "chat:addressed")
	say("general", 2001, 1000) // decided before the wake at 1999 was committed, so the conversation looked idle
	if n := changed(); n != 0 {
		t.Errorf("%d decisions would change", n)
	}
	say("general", 2002, 1999)
	j.routings[len(j.routings)-1].Decision.Actions = []wasmabi.Action{{Kind: wasmabi.ActionReply, Text: "made up"}}
	if n := changed(); n != 1 {
		t.Errorf("%d decisions would change, want the one that the policy never made", n)
	}
}
