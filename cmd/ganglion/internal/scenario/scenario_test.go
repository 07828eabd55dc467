package scenario

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func run(t *testing.T, source sandbox.Source, text string) (failures []Failure) {
	t.Helper()
	f, err := parse(text)
	if err == nil {
		err = Run(t.Context(), f, source, sandbox.Options{}, func(r Result) {
			if r.Failure != nil {
				failures = append(failures, *r.Failure)
			}
		})
	}
	if err != nil {
		t.Fatalf("%v\n%.1000s", err, text)
	}
	return failures
}

func bundledPolicy() sandbox.Source {
	wasm, _ := builtin.Policy()
	return sandbox.Source{Wasm: wasm}
}

func TestAFailureShowsTheStepAndTheDifference(t *testing.T) {
	got := run(t, bundledPolicy(), `
		[[scenario]]
		config = { idle_ttl = "1d", closing_prompt = "Bye." }
		steps = [
			{ dm = "user2", say = "hi", expect = ["spawn assistant", "wake *"], reason = "a direct*" },
			{ wait = "23h", expect = [] },
			{ wait = "1h", expect = ["stop assistant in user2: Bye."] },
		]
		[[scenario]]
		steps = [{ dm = "user2", say = "hi" }, { group_dm = "g", say = "hi", expect = ["spawn assistant", "wake assistant"] }]
		[[scenario]]
		steps = [{ channel = "c", say = "hi", reason = "addressed" }]`)
	want := []Failure{
		{Step: 2, What: `say "hi" in g`, Diff: []string{"  spawn assistant", "- wake assistant", "+ deliver assistant"}, Reason: "not addressed, kept as context"},
		{Step: 1, What: `say "hi" in c`, Diff: []string{"- reason: addressed", "+ reason: not addressed, and no conversation here"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %#v", got)
	}
}

func TestAFaultFailsAStepThatDoesNotExpectIt(t *testing.T) {
	var got effects
	got.fail(&sandbox.Fault{Guest: "g", Cause: "it trapped", Stack: []string{"route"}})
	if f := (&Step{Wait: "1s"}).judge(got); f == nil || f.Diff[0] != "+ fault: g: it trapped (in route)" || f.Stack[0] != "route" {
		t.Errorf("got %+v", f)
	}
	if f := (&Step{Wait: "1s", Expect: &[]string{"fault"}}).judge(got); f != nil {
		t.Errorf("got %+v", f)
	}
}

func TestAModuleRunsOnTheScenariosClock(t *testing.T) {
	wasm, _, _ := builtin.Module("reminders")
	if got := run(t, sandbox.Source{Wasm: wasm}, `
		entry = "reminders"
		allow = ["state", "timers", "emit"]
		[[scenario]]
		start = 2031-05-06T07:00:00Z
		steps = [
			{ channel = "c", thread = "t", tool = "set", input = { text = "tea", in = "1h" }, expect = ["result: * 2031-05-06T08:00:00Z."] },
			{ channel = "c", tool = "cancel", input = { id = 9 }, expect = ["error: no reminder 9*"] },
			{ wait = "2h", expect = ["emit in c#t: Reminder: tea"] },
		]`); got != nil {
		t.Errorf("got %+v", got)
	}
}

func TestAMistakeInTheFileIsNamed(t *testing.T) {
	for step, want := range map[string]string{
		`{ say = "x", expcet = [] }`:             "scenario.steps.expcet is an unknown key",
		`{ channel = "c" }`:                      "step 1: it needs one of",
		`{ say = "x", wait = "1s" }`:             "step 1: it needs one of",
		`{ say = "x", channel = "c", dm = "d" }`: "only one of",
		`{ wait = "soon" }`:                      `wait: "soon" is not a duration`,
		`{ say = "x", expect = "wake" }`:         "line 2",
		``:                                       "has no steps",
	} {
		if _, err := parse("[[scenario]]\nsteps = [" + step + "]"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", step, err, want)
		}
	}
}

func TestAnExportedMessageIsTheSameMessageAndPassesUnderItsPolicy(t *testing.T) {
	channel := wasmabi.Channel{Server: "slack", ID: "D1", Kind: wasmabi.KindDM, Label: "user2", Platform: "slack"}
	message := wasmabi.Message{
		ID: "m2", Thread: "t", AuthorID: "U1", AuthorName: "User2 \"B\"", Text: "two\nlines, \x1b é\n[metadata]\n", FeatureSet: "fs",
		Tags: []string{"x"}, Metadata: []wasmabi.Pair{{Key: "a.b", Value: "2"}, {Key: "a.b", Value: "1"}, {Key: "c d", Value: ""}},
	}
	spawn, wake := wasmabi.Action{Kind: wasmabi.ActionSpawn, Agent: "assistant"}, wasmabi.Action{Kind: wasmabi.ActionDeliver, Wake: true}
	routings := func(yield func(record.Routing, error) bool) {
		first := &wasmabi.Decision{Actions: []wasmabi.Action{spawn, wake}}
		_ = yield(record.Routing{Seq: 1, NowMS: 1e12, Channel: channel, Message: &wasmabi.Message{ID: "m1"}, Decision: first}, nil) &&
			yield(record.Routing{Seq: 2, NowMS: 1e12, Channel: wasmabi.Channel{Server: "other"}, Message: &message, Fault: "it trapped"}, nil) &&
			yield(record.Routing{Seq: 3, NowMS: 1e12 + 1500, Seed: 1<<64 - 1, Channel: channel, Message: &message,
				Decision: &wasmabi.Decision{Actions: []wasmabi.Action{wake}}}, nil)
	}
	story := record.Story{Channel: record.Channel{Server: "slack", ID: "D1"}, Decisions: []record.Decision{{Seq: 3}}}
	text, err := Export(t.Context(), story, routings, 20)
	if err != nil {
		t.Fatal(err)
	}
	if failures := run(t, bundledPolicy(), text); failures != nil {
		t.Errorf("%+v\n%s", failures, text)
	}
	f, _ := parse(text)
	steps := f.Scenarios[0].Steps
	if last := steps[len(steps)-1]; len(steps) != 3 || steps[1].Wait != "1.5s" || last.channel() != channel || *last.Seed != -1 ||
		!reflect.DeepEqual(last.message(0), message) || !reflect.DeepEqual(*last.Expect, []string{"wake assistant"}) {
		t.Errorf("got\n%s", text)
	}
}

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	const text = "# a comment\n[[scenario]]\nsteps = [{ say = \"\"\"two\nlines\"\"\" }]\n"
	wide := "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
	for _, saved := range []string{strings.ReplaceAll(text, "\n", "\r"), "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n"), wide} {
		if f, err := parse(saved); err != nil || *f.Scenarios[0].Steps[0].Say != "two\nlines" {
			t.Errorf("%q: got %+v, %v", saved, f, err)
		}
	}
	if _, err := parse("config.a = " + strings.Repeat("[", 1<<20)); err == nil || !strings.Contains(err.Error(), "nested") {
		t.Errorf("got %v", err)
	}
}

func TestTheBundledPolicyTakesLongListsAndKeepsTheirOrder(t *testing.T) {
	var rules, people strings.Builder
	for i := range 10_000 {
		fmt.Fprintf(&rules, `{ channel = "c%d", agent = "b" },`, i)
		fmt.Fprintf(&people, `"chat/U%d", "V%d",`, i, i)
	}
	failures := run(t, bundledPolicy(), `agents = ["a", "b", "c"]
		config.allow = [`+people.String()+`"other/W", "X*"]
		config.agents = [{ channel = "c1*", agent = "c" }, { channel = "c2", server = "other", agent = "c" }, `+rules.String()+`{ channel = "c3*", agent = "c" }]
		[[scenario]]
		steps = [
			{ dm = "c1", from = "U9999", say = "hi", expect = ["spawn c", "wake c"] },
			{ dm = "c2", from = "V0", say = "hi", expect = ["spawn b", "wake b"] },
			{ dm = "c3x", label = "c9999", from = "X1", say = "hi", expect = ["spawn b", "wake b"] },
			{ dm = "d", from = "U1", say = "hi", expect = ["spawn a", "wake a"] },
			{ dm = "d", from = "W", say = "hi", expect = [] },
		]`)
	if failures != nil {
		t.Errorf("got %+v", failures)
	}
}
