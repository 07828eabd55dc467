package mcpl

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// pages serves a tool list, in which each cursor's JSON leads to the members of a page.
func pages(byCursor map[string]string) behaviour {
	return func(params gjson.Result) string { return result("{" + byCursor[params.Get("cursor").Raw] + "}") }
}

var pagings = map[string]map[string]string{
	"absent":   {``: `"tools":[{"name":"a"}],"nextCursor":"2"`, `"2"`: `"tools":[{"name":"b"}]`},
	"null":     {``: `"tools":[{"name":"a"}],"nextCursor":"2"`, `"2"`: `"tools":[{"name":"b"}],"nextCursor":null`},
	"repeated": {``: `"tools":[{"name":"a"}],"nextCursor":"2"`, `"2"`: `"tools":[{"name":"a"},{"name":"b"}],"nextCursor":"2"`},
	"empty":    {``: `"tools":[{"name":"a"}],"nextCursor":""`, `""`: `"tools":[{"name":"b"},{"name":null}]`},
}

func TestToolListEndsAtAnAbsentNullOrRepeatedCursor(t *testing.T) {
	for name, paging := range pagings {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				f := r.fake("s")
				f.handle("tools/list", pages(paging))
				same(t, len(f.connect().got("tools/list")), 2)
				list(t, r.toolNames(), "s--a", "s--b")
			})
		})
	}
}

func TestToolListThatNeverEndsIsCut(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.handle("tools/list", func(params gjson.Result) string {
			return result(fmt.Sprintf(`{"tools":[{"name":"a"}],"nextCursor":"%d"}`, params.Get("cursor").Int()+1))
		})
		contains(t, f.connect().warnings(), "too long")
		list(t, r.toolNames(), "chat--a")
	})
}

func TestListChangedRefreshesTheToolsAtABoundedRate(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.on("tools/list", result(`{"tools":[{"name":"new"}]}`))
		for range 100 {
			f.notify("notifications/tools/list_changed", "{}")
		}
		must(t, r.AwaitTools(r.ctx, "chat"))
		list(t, r.toolNames(), "chat--new")
		pass(time.Minute)
		same(t, len(f.got("tools/list")), 2)
		same(t, r.host.story("chat"), "connected tools_changed")
	})
}

func TestLastToolListStandsThroughAFailureAndAnOutage(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.on("tools/list", failure(-32603))
		f.notify("notifications/tools/list_changed", "{}")
		must(t, r.AwaitTools(r.ctx, "chat"))
		list(t, r.toolNames(), "chat--look", "chat--touch")
		f.on("tools/list", result(`{"tools":[{"name":"new"}]}`))
		pass(time.Second)
		list(t, r.toolNames(), "chat--new")

		f.hangUp()
		must(t, r.AwaitTools(r.ctx, "chat"))
		list(t, r.toolNames(), "chat--new")
		_, err := r.CallTool(r.ctx, "chat", ToolCall{Name: "new"})
		is(t, err, ErrDown)
	})
}

func TestAwaitToolsWaitsForTheFirstList(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.ignore("tools/list")
		accepted(t, f.launch().call("push/event", push("hello")))
		waiting := meanwhile(func() error { return r.AwaitTools(r.ctx, "chat") })
		same(t, len(waiting), 0)
		f.reply("tools/list", result(`{"tools":[{"name":"a"}]}`))
		must(t, <-waiting)
		list(t, r.toolNames(), "chat--a")
	})
}

func TestToolFiltersApplyToTheLiveConnection(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.DisabledTools, f.ToolPrefix = []string{"t*"}, "c"
		f.update()
		list(t, r.toolNames(), "c--look")
		_, err := r.CallTool(r.ctx, "chat", ToolCall{Name: "touch"})
		is(t, err, ErrRefused)
		same(t, len(f.got("tools/call")), 0)
	})
}

func TestCallToolTellsAFailedToolFromAFailedCall(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		call := func(answer, input string) (content.Result, error) {
			f.on("tools/call", answer)
			return r.CallTool(r.ctx, "chat", ToolCall{Name: "look", Input: json.RawMessage(input)})
		}
		got, err := call(result(`{"isError":true,"content":[{"type":"text","text":"too dark"}]}`), "{\n\"at\": 1}")
		must(t, err)
		same(t, got, content.ErrorResult("too dark"))
		has(t, f.last("tools/call"), "params.name", `"look"`, "params.arguments", `{"at":1}`)
		_, err = call(failure(-32602), "")
		says(t, err, "server chat: call look: refused: no (code -32602)")
		_, err = call(result("7"), "")
		says(t, err, "not an object")
		_, err = call("", "[1]")
		says(t, err, "input is not a JSON object")
	})
}

func TestProgressKeepsACallAliveWithinALimit(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.ignore("tools/call")
		began := time.Now()
		calling := meanwhile(func() error { _, err := r.CallTool(r.ctx, "chat", ToolCall{Name: "look"}); return err })
		token := f.last("tools/call").Get("params._meta.progressToken").Raw
		for i := 0; len(calling) == 0 && i < 100; i++ {
			f.notify("notifications/progress", `{"progressToken":`+token+`,"progress":1}`)
			pass(50 * time.Second)
		}
		is(t, <-calling, context.DeadlineExceeded)
		same(t, time.Since(began), 10*time.Minute)
	})
}

func TestCallThatIsGivenUpIsCancelled(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.ignore("tools/call")
		ctx, cancel := context.WithCancel(r.ctx)
		calling := meanwhile(func() error { _, err := r.CallTool(ctx, "chat", ToolCall{Name: "look"}); return err })
		cancel()
		is(t, <-calling, context.Canceled)
		has(t, f.last("notifications/cancelled"), "params.requestId", f.last("tools/call").Get("id").Raw)
		f.reply("tools/call", result("{}")) // a late answer is ignored
		same(t, f.status().State, StateConnected)
	})
}

func TestCallInFlightFailsWhenItsServerDrops(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.ignore("tools/call")
		calling := meanwhile(func() error { _, err := r.CallTool(r.ctx, "chat", ToolCall{Name: "look"}); return err })
		f.hangUp()
		same(t, len(calling), 1)
		lacks(t, (<-calling).Error(), ErrDown.Error()) // it may have run
		pass(time.Minute)
		same(t, len(f.got("tools/call")), 0)
	})
}
