package mcpl

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func standing(r *rig) string {
	all := r.Tools()
	if len(all) == 0 {
		return "gone"
	}
	return fmt.Sprintf("%d tools, pending %v, down %v", len(all[0].Tools), all[0].Pending, all[0].Down)
}

func TestListedIsReportedWheneverAServerStopsBeingPending(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		reports := make(chan string, 10)
		r.host.changed = func(c Change) {
			if c.Kind == ChangeListed {
				reports <- standing(r)
			}
		}
		reported := func(want ...string) {
			t.Helper()
			var got []string
			for len(reports) > 0 {
				got = append(got, <-reports)
			}
			list(t, got, want...)
		}
		f := r.fake("chat")
		f.down = true
		f.ignore("tools/list")
		f.launch()
		reported("0 tools, pending false, down true")

		f.set(func() { f.down = false })
		pass(2 * time.Second)
		same(t, standing(r), "0 tools, pending true, down false")
		reported()
		f.reply("tools/list", result(`{"tools":[{"name":"look"}]}`))
		reported("1 tools, pending false, down false")

		f.notify("notifications/tools/list_changed", `{}`)
		pass(toolsPause)
		f.reply("tools/list", failure(-32603))
		reported("1 tools, pending false, down true")
		pass(time.Second)
		f.reply("tools/list", result(`{"tools":[]}`))
		same(t, standing(r), "0 tools, pending false, down false")

		f.notify("notifications/tools/list_changed", `{}`)
		must(t, r.Disconnect(r.ctx, "chat"))
		reported("0 tools, pending false, down true")
	})
}

func TestToolsAndInstructionsOutlastAReconnectUnchanged(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.on("initialize", result(`{"capabilities":{"tools":{}},"instructions":"a`+strings.Repeat("é", 20_000)+`"}`))
		f.connect()
		before := r.Tools()[0]
		same(t, before.Instructions, "a"+strings.Repeat("é", 8191))
		f.hangUp()
		for _, down := range []bool{true, false} {
			now := r.Tools()[0]
			same(t, now.Down, down)
			same(t, now.Instructions == before.Instructions && &now.Tools[0] == &before.Tools[0], true)
			pass(2 * time.Second)
		}
	})
}

func TestToolThatRunsOnlyAsATaskIsLeftOut(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.on("tools/list", result(`{"tools":[{"name":"long","execution":{"taskSupport":"required"}},
			{"name":"either","execution":{"taskSupport":"optional"}}]}`))
		contains(t, f.connect().warnings(), "tool long is left out")
		list(t, r.toolNames(), "chat--either")
	})
}
