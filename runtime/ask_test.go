package runtime_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
)

type verdict struct {
	Topic string `json:"topic"`
	Level uint8  `json:"level"`
	Note  string `json:"note,omitempty"`
}

func answering[T any](r *rig, answer string) (T, error) {
	r.script(scripted.Say(answer))
	return runtime.AskFor[T](background, r.Runtime, "helper", "Classify this")
}

func TestAskForTakesAnAnswerThatFits(t *testing.T) {
	r := newRig(t).start()
	const good = `{"topic": "a ` + "```" + ` b", "level": 2}`
	for _, answer := range []string{good, "```json\n" + good + "\n```", "Here it is:\r\n```\r\n" + good + "\r\n```\r\nDone.", "<think>{}</think>" + good} {
		got, err := answering[*verdict](r, answer)
		must(t, err)
		equal(t, *got, verdict{Topic: "a ``` b", Level: 2})
	}
	equal(t, len(r.model.Requests()), 4)
	holds(t, r.seen(), "Classify this", "JSON Schema", `"maximum":255`)
	holds(t, string(r.lastRequest().Schema), `"type":"object"`, "topic", "level", "!maximum", "!null")
	equal(t, len(r.lastRequest().Tools), 0)

	for _, answer := range []string{`{"value": ["a", "b"]}`, `["a", "b"]`} {
		list, err := answering[[]string](r, answer)
		must(t, err)
		same(t, list, "a", "b")
	}
	holds(t, string(r.lastRequest().Schema), `"type":"object"`, `"value":{"type":"array"`, `"additionalProperties":false`)
	counts, err := answering[map[string]int64](r, `{"value": 9007199254740993}`)
	must(t, err)
	equal(t, counts["value"], 9007199254740993)
	yes, err := answering[bool](r, `{"value": false}`)
	must(t, err)
	equal(t, yes, false)
	anything, err := answering[any](r, `{"value": "x"}`)
	must(t, err)
	equal(t, anything, "x")
}

func TestAskForGivesUpWithTheAnswerAfterThreeTries(t *testing.T) {
	r := newRig(t).start()
	for answer, wrong := range map[string]string{
		"null": "null", "{}": "topic", `{"topic": "a", "level": "2"}`: "level", `{"topic": null, "level": 2}`: "topic",
		`{"topic": "a", "level": 2, "mood": 1}`: "mood", `{"topic": "a", "level": 300}`: "maximum", "It is billing.": "not JSON", "": "empty",
		"```\n{\"topic\":\"a\",\"level\":1}\n```\nor\n```\n{\"topic\":\"b\",\"level\":1}\n```": "not JSON",
	} {
		before := len(r.model.Requests())
		got, err := answering[verdict](r, answer)
		wantErr(t, err, nil, wrong, answer)
		unfit, _ := errors.AsType[*runtime.AnswerError](err)
		equal(t, unfit.Answer, answer)
		equal(t, got, verdict{})
		equal(t, len(r.model.Requests())-before, 3)
		holds(t, r.seen(), "Classify this", "could not be used", wrong)
		for i, m := range r.lastRequest().Messages {
			equal(t, m.Role, []model.Role{model.User, model.Assistant}[i%2])
		}
	}
	_, err := answering[[]string](r, `{"value": null}`)
	wantErr(t, err, nil, "null")
	_, err = answering[chan int](r, "1")
	wantErr(t, err, nil, "no JSON schema")
	r.script(scripted.Fail(&model.Error{Kind: model.Unavailable, Err: errors.New("no credit")}))
	_, err = runtime.AskFor[verdict](background, r.Runtime, "", "Classify this")
	wantErr(t, err, nil, "no credit")
}

func TestAskForRunsNoToolTwice(t *testing.T) {
	r := newRig(t)
	var runs atomic.Int32
	r.tool("refund", func(context.Context) (string, error) { return fmt.Sprint("refund ", runs.Add(1)), nil })
	steps := scripted.New(scripted.Call("refund", ""), scripted.Say("Done."), scripted.Call("refund", ""), scripted.Say(`{"topic": "a", "level": 1}`))
	r.start().script(steps.Generate)
	got, err := runtime.AskFor[verdict](background, r.Runtime, "", "Refund it")
	must(t, err)
	equal(t, got, verdict{Topic: "a", Level: 1})
	equal(t, runs.Load(), 1)
	equal(t, r.lastRequest().ForbidTools, true)
	holds(t, r.seen(), "refund 1", "Done.", "not JSON")
}

func TestAskForAsksAgainAfterASkip(t *testing.T) {
	r := newRig(t).start()
	r.script(scripted.New(scripted.Call("skip_reply", ""), scripted.Say("7")).Generate)
	got, err := runtime.AskFor[int](background, r.Runtime, "", "How many?")
	must(t, err)
	equal(t, got, 7)
}

func TestAskForKeepsAnAnswerThatLooksLikeReasoningOrACall(t *testing.T) {
	type choice struct {
		Tool string `json:"tool"`
	}
	r := newRig(t)
	r.tool("look", func(context.Context) (string, error) { return "", nil })
	r.start()
	for _, value := range []string{"look", "skip_reply", "Hello. <think>Rude.</think> Bye.", "a</think>b", "<tool_call>{}"} {
		for _, before := range []string{"", "<think>So.</think>\n", "So.\n</think>\n"} {
			got, err := answering[choice](r, before+`{"tool": "`+value+`"}`)
			must(t, err)
			equal(t, got.Tool, value)
			text, err := answering[string](r, before+`{"value": "`+value+`"}`)
			must(t, err)
			equal(t, text, value)
		}
	}
	_, err := answering[map[string]any](r, `{"name": "look", "arguments": {}}`)
	wantErr(t, err, nil, "call")
}

func TestAskForAndFuncTakeTypesThatReadThemselves(t *testing.T) {
	type incident struct {
		From  netip.Addr      `json:"from"`
		Peers []*net.IP       `json:"peers"`
		At    time.Time       `json:"at"`
		Cost  json.Number     `json:"cost"`
		More  json.RawMessage `json:"more"`
	}
	const answer = `{"from":"192.0.2.1","peers":["192.0.2.2",null],"at":"2027-01-02T03:04:05Z","cost":0.10,"more":{"a":1}}`
	got, err := answering[incident](newRig(t).start(), answer)
	must(t, err)
	encoded, _ := json.Marshal(got)
	equal(t, string(encoded), answer)

	tool := runtime.Func("file", "", func(_ context.Context, in incident) (incident, error) { return in, nil })
	result, err := tool.Run(background, runtime.Turn{}, []byte(answer))
	must(t, err)
	equal(t, result.Content[0].Text, answer)
}

func TestAskForRefusesATypeThatNoAnswerCouldFill(t *testing.T) {
	type Base struct{ ID int }
	r := newRig(t).start()
	_, err := answering[[]struct{ _ string }](r, `[{}]`)
	wantErr(t, err, nil, "no exported field")
	_, err = answering[struct {
		Base `json:"base"`
	}](r, `{"ID": 7}`)
	wantErr(t, err, nil, "named field")
	_, err = answering[struct {
		ID int `json:"id,string"`
	}](r, `{"id": 7}`)
	wantErr(t, err, nil, `"string"`)
	equal(t, len(r.model.Requests()), 0)
	got, err := answering[struct{ *Base }](r, `{"ID": 7}`)
	must(t, err)
	equal(t, got.ID, 7)
}
