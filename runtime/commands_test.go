package runtime_test

import (
	"context"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

func TestStopEndsTheTurnAndWhatItsAuthorWroteMeanwhileWakesNoOne(t *testing.T) {
	r, thinking := newRig(t), newLatch(t)
	r.policy(`{"commands":"!"}`)
	r.script(after(thinking, acknowledge))
	equal(t, r.start().say("dm", "!stop"), "Nothing was running.")
	first := r.send("dm", "first")
	receive(t, thinking.reached)
	second := r.send("dm", "second")
	holds(t, r.say("dm", "!undo"), "a turn is running")
	equal(t, r.say("dm", "!stop"), "Stopped.")
	holds(t, r.wait(first, record.OutcomeSkipped).Why, "aborted")
	holds(t, r.wait(second, record.OutcomeSkipped).Why, "a request to stop")

	thinking.open()
	r.say("dm", "third")
	equal(t, len(r.model.Requests()), 2)
	holds(t, r.seen(), "first", "asked to stop", "second", "third")
}

func TestUndoNamesTheToolsWhoseEffectsStay(t *testing.T) {
	r := newRig(t)
	r.policy(`{"commands":"!"}`)
	r.tool("pay", func(context.Context) (string, error) { return "paid", nil })
	holds(t, r.start().say("dm", "!undo"), "Nothing was undone")
	r.script(calling("pay", ""))
	r.say("dm", "pay it")
	holds(t, r.say("dm", "!undo"), "Undid the last turn", "pay")
	holds(t, r.say("dm", "!undo"), "Nothing was undone", "no turn to undo")
	r.script(acknowledge)
	r.say("dm", "hello")
	holds(t, r.seen(), "!pay it")
	equal(t, r.count(trace.TurnStarted), 2)
}

func TestOnlyTheProgramItselfCanMarkAMessageAsACommand(t *testing.T) {
	r := newRig(t).start()
	m := message("#general", "/new")
	m.Tags = []string{"host:command"}
	equal(t, r.wait(r.post(m), record.OutcomeReplied).Reply, "Starting afresh.")
	equal(t, r.say("dm", "/new"), "re: /new")
}

func TestNewUnderAPolicyThatDoesNotKnowItReachesNoModel(t *testing.T) {
	r := newRig(t)
	wasm, err := guests.Build(background, "../guests/examples/person")
	must(t, err)
	r.config.Policy.Source.Wasm = wasm
	r.start().say("dm", "before")
	m := message("dm", "/new")
	m.Tags = []string{"host:command"}
	equal(t, r.wait(r.post(m), record.OutcomeReplied).Reply, "Starting afresh.")
	r.say("dm", "after")
	holds(t, r.seen(), "!\nbefore")
	holds(t, r.everSeen(), "!/new")
}

func (r *rig) routings() (all []record.Routing) {
	r.t.Helper()
	routings, _, err := r.records().Routings(background)
	must(r.t, err)
	for routing, err := range routings {
		must(r.t, err)
		all = append(all, routing)
	}
	return all
}

func TestThePolicySeesAttachmentsByTypeAndSize(t *testing.T) {
	r := newRig(t).start()
	m := message("#general", "look")
	m.Content = []content.Block{
		{Type: content.TypeImage, MIMEType: "image/png", Data: make([]byte, 1000)},
		{Type: content.TypeResource, MIMEType: "text/plain", Name: "a.txt", Text: "héllo"},
		{Type: content.TypeResource, URI: "file:///b"},
	}
	r.wait(r.post(m), record.OutcomeUnrouted)
	same(t, r.routings()[0].Message.Attachments, wasmabi.Attachment{Type: "image", MIMEType: "image/png", Size: 1000},
		wasmabi.Attachment{Type: "resource", MIMEType: "text/plain", Size: 6, Name: "a.txt"}, wasmabi.Attachment{Type: "resource"})
}

func TestEachDecisionIsRecordedWithTheDataThatItSaw(t *testing.T) {
	r := newRig(t).start()
	decide := func() { r.wait(r.send("#general", "hello"), record.OutcomeUnrouted) }
	decide()
	must(t, r.SetPolicyData(background, []byte(`"unseen"`)))
	must(t, r.SetPolicyData(background, []byte(`{ "a": 1 }`)))
	wantErr(t, r.SetPolicyData(background, []byte(`{`)), nil, "not JSON")
	wantErr(t, r.SetPolicyData(background, []byte(`"`+strings.Repeat("x", 256<<10)+`"`)), nil, "the limit is")
	r.restart()
	decide()
	r.config.Policy.Data = []byte(`[2]`)
	same(t, r.reload().Changed, "policy.data")
	decide()
	must(t, r.SetPolicyData(background, []byte(`3`)))
	r.reload()
	decide()
	r.restart()
	decide()
	r.config.Policy.Data = nil
	r.restart()
	decide()

	var seen []string
	for _, routing := range r.routings() {
		seen = append(seen, routing.Data)
	}
	same(t, seen, ``, `{"a":1}`, `[2]`, `3`, `[2]`, ``)
}
