package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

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
		`{"topic": "a", "level": 300}`: "maximum", "It is billing.": "not JSON", "": "empty",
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
