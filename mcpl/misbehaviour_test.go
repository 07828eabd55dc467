package mcpl

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

func TestMalformedRequestsGetAnErrorAndTheConnectionGoesOn(t *testing.T) {
	deep := strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000)
	bubble(t, func(t *testing.T, r *rig) {
		f := r.thinker().connect().register("general")
		for i, c := range []struct{ rest, code string }{
			{`"method":"push/event","params":{"featureSet":`, "-32700"},
			{`"method":"push/event","params":{"origin":` + deep + `}}`, "-32600"},
			{`"method":7}`, "-32600"},
			{`"params":{}}`, "-32600"},
			{`"method":"push/event"}`, "-32602"},
			{`"method":"push/event","params":[1,2]}`, "-32602"},
			{`"method":"push/event","params":` + push("a", `"payload":7`) + `}`, "-32602"},
			{`"method":"push/event","params":` + push("a", `"eventId":{}`) + `}`, "-32602"},
			{`"method":"push/event","params":` + push(strings.Repeat("x", 2000)) + `}`, "-32602"},
			{`"method":"channels/incoming","params":{"messages":{}}}`, "-32602"},
			{`"method":"channels/incoming","params":{"messages":[` + strings.Repeat("0,", 60_000) + `0]}}`, "-32602"},
			{`"method":"channels/register","params":{"channels":"all"}}`, "-32602"},
			{`"method":"inference/request","params":null}`, "-32602"},
		} {
			id := fmt.Sprintf(`"bad-%d"`, i)
			f.write(`{"jsonrpc":"2.0","id":` + id + `,` + c.rest)
			has(t, f.answer(id), "error.code", c.code)
		}
		f.write(`{"jsonrpc":"2.0","id":{},"method":"ping"}`)
		has(t, f.answer("null"), "error.code", "-32600")
		f.write(deep)
		f.write(`{"jsonrpc":"2.0","id":9999,"result":{}}`)
		has(t, f.answer("9999"), "id", "")

		f.write("\ufeff" + notification("push/event", strings.Replace(push("still here"), "here\"}", "here\xff\"}", 1)) + "\r")
		list(t, r.host.texts(), "still here\ufffd")
		same(t, f.starts(), 1)
	})
}

func TestMalformedAnswerFailsOnlyItsCall(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		for _, answer := range []string{result(strings.Repeat("[", 1000) + strings.Repeat("]", 1000)), result("{oops}"), `"error":"text"`} {
			f.on("tools/call", answer)
			began := time.Now()
			if _, err := r.CallTool(r.ctx, "chat", ToolCall{Name: "look"}); err == nil || time.Since(began) > 0 {
				t.Errorf("after the answer %.20s: %v, in %s", answer, err, time.Since(began))
			}
		}
		same(t, f.starts(), 1)
	})
}

func TestHandshakeThatMakesNoSenseNamesTheCause(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.on("featureSets/update", result(`{"accepted":"yes"}`))
		says(t, r.Connect(r.ctx, f.Server), "neither true nor false")
		for answer, cause := range map[string]string{"": "no answer within 1m0s", result("[]"): "not an object", failure(-1): "code -1"} {
			f.on("initialize", answer)
			says(t, r.Connect(r.ctx, f.Server), cause)
		}
	})
}

func TestFloodIsSlowedThenRefusedAndDelaysNoOtherServer(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		release := r.host.stall("flood")
		f, other := r.fake("flood").connect(), r.fake("other").connect()
		padding := `"padding":"` + strings.Repeat("x", inboxRoom/8) + `"`
		var ids []string
		for i := range 12 {
			ids = append(ids, f.ask("push/event", push(fmt.Sprint(i), padding)))
		}
		accepted(t, other.call("push/event", push("other")))
		has(t, f.answer(ids[9]), "id", "")

		pass(requestPatience)
		for _, id := range ids[9:] {
			retryable(t, f.answer(id))
		}
		must(t, r.post("flood", Post{Channel: "general"})) // answers are being read again
		release()
		list(t, r.host.texts(), "other", "0", "1", "2", "3", "4", "5", "6", "7", "8")
	})
}

func TestFloodOfNotificationsIsOnlySlowedWhileTheHostKeepsMoving(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.host.admit = func(context.Context, string, []Event) ([]Receipt, error) {
			time.Sleep(10 * time.Second)
			return nil, nil
		}
		f := r.fake("chat").connect()
		for range 12 {
			f.notify("push/event", push("big", `"padding":"`+strings.Repeat("x", inboxRoom/8)+`"`))
		}
		pass(time.Minute)
		same(t, len(r.host.admitted()), 12)
	})
}

func TestServerThatReadsNothingBlocksNoCaller(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.hooked("chat")
		f.Stream, f.Deny = true, []string{"contextHooks"}
		f.connect().link().stopReading()
		began := time.Now()
		a := r.BeginInference(r.ctx, turnOnChat)
		for range 8 {
			a.Text(strings.Repeat("x", 1<<20))
		}
		a.End(PhaseCompleted, "")
		same(t, time.Since(began), 0)

		// It never left the queue, so it is safe to send again.
		is(t, r.post("chat", Post{Channel: "general", Content: []content.Block{content.Text("hello")}}), ErrDown)
		must(t, r.Disconnect(r.ctx, "chat"))
	})
}

func TestServerThatAsksButNeverReadsIsDropped(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.call("channels/register", `{"channels":[{"id":"big","address":"`+strings.Repeat("x", 16_000)+`"}]}`)
		first := f.link()
		first.stopReading()
		for range 2500 {
			f.request("channels/list", "{}")
		}
		pass(time.Second / 2)
		same(t, first.isClosed(), true)
		says(t, r.host.changesOf("chat")[1].Err, "not reading its input")
	})
}

func TestServerCannotFloodTheLogOrTheStatus(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		for i := range 500 {
			f.link().send(fmt.Sprint("line ", i))
			f.request("push/event", push("a", fmt.Sprintf(`"featureSet":"set\u001b[2J%d"`, i)))
		}
		synctest.Wait()
		same(t, len(f.status().Warnings), maxWarnings)
		lacks(t, f.warnings(), "\x1b")
		if r.logs.Len() > loudSkips+maxWarnings+1 {
			t.Errorf("%d lines were logged", r.logs.Len())
		}
	})
}

func TestUnknownProtocolVersionEndsTheConnection(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.on("initialize", result(`{"protocolVersion":"2099-01-01","capabilities":{"tools":{}}}`))
		says(t, r.Connect(r.ctx, f.Server), `unsupported protocol version "2099-01-01"`)
		same(t, len(f.link().frames()), 1)
	})
}
