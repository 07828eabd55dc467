//go:build browser && unix

package browser

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// busyHost has something for each view to show.
func busyHost(t *testing.T) *harness.Host {
	h := newHost(t)
	h.Set("people.allow", nil)
	h.Set("people.channels", []string{"chat/C*", "chat/dm1"})
	h.Set("models.main.price", harness.Object{"input": 3.0, "output": 15.0})
	h.Set("agents.assistant.approve_tools", []string{"chat--rollback"})
	h.Set("schedules.standup", harness.Object{"cron": "0 9 1 6 *", "text": "Start the stand-up."})
	h.Set("servers.tickets", harness.Object{
		"command": "sh", "args": []string{"-c", "echo 401: the API token has expired >&2; exit 1"}, "reconnect_min": "1m",
	})
	h.Chat.Tool("rollback", func(gjson.Result) string { return "api is on 4.18.1 again" })
	refusePosts(h, "C3")
	h.Model.Script(func(r harness.Request) harness.Answer {
		switch heard := strings.Join(r.Heard(), ""); {
		case strings.Contains(heard, "roll back"):
			return harness.Answer{Tool: "chat--rollback", Input: harness.Object{"service": "api", "build": json.Number("9007199254740993")}}
		case strings.Contains(heard, "deployed"):
			return harness.Answer{Text: "Yes: api 4.18.2 went out at 09:12, three minutes before the first alert."}
		case strings.Contains(heard, "take your time"):
			<-r.Done
		}
		return harness.Answer{Text: "Here are this week's changes."}
	})
	h.Start()
	label(t, h, "C1", "#incidents", "C2", "#general", "C3", "#releases", "dm1", "on-call", "dm2", "visitor")
	sayAs(t, h, "on-call", "dm1", "What changed this week?")
	sayAs(t, h, "designer", "C2", "Lunch, anyone?")
	sayAs(t, h, "visitor", "dm2", "Can you help me with my order?")
	sayAs(t, h, "release manager", "C3", "@assistant post the changelog")
	sayAs(t, h, "support", "C1", "@assistant checkout is slow. Was anything deployed?")
	h.Chat.Reply("C1", "09:12")
	sayAs(t, h, "support", "C1", "Three customers have written in so far.")
	sayAs(t, h, "on-call", "C1", "@assistant roll back the api, please")
	harness.Await(t, "the call to wait", func() bool { return h.JSON("messages", "--outcome", "awaiting").Get("#").Int() == 1 })
	sayAs(t, h, "on-call", "C1", "Watching the error rate now.")
	return h
}

func TestTheTokenMayOnlyReadAndRetryUntilControlIsTurnedOn(t *testing.T) {
	h := busyHost(t)
	p := signIn(t, h, "#/waiting")
	p.await("#approvals", `"build": 9007199254740993`)
	p.await("#people", "visitor")
	p.await("#parked", "Retry all")
	p.expect(`document.querySelectorAll("#approvals button, #people button").length`, "0")
	p.click("#approvals", "#incidents")
	p.await("#branches", "Branch 1 of 1")
	p.expect(`document.querySelectorAll("#controls button").length`, "0")

	h.Set("console.control", true)
	h.Save()
	h.Do("reload")
	p.click("nav", "Waiting")
	p.await("#approvals", "Deny")
	p.screenshot("waiting")
	p.click("#people", "Pair")
	h.Chat.Reply("dm2", "changes")
	p.await("#people li", "paired")
	p.click("#approvals", "Approve")
	harness.Await(t, "the call to run", func() bool { return len(h.Chat.Received("tools/call")) == 1 })
	sayAs(t, h, "on-call", "dm1", "roll back once more")
	p.await("#approvals", "on-call")
	sayAs(t, h, "designer", "C2", "@assistant roll back mine too")
	p.await("#approvals", "#general")
	x, y := p.locate("#approvals", "Approve")
	p.do(chromedp.MouseEvent(chromedp.MouseMoved, x, y))
	h.Do("deny", h.JSON("approvals").Get("0.id").Str) // by someone else, while the operator is about to approve
	p.await("#approvals li[inert]", "on-call")
	p.do(chromedp.MouseClickXY(x, y))
	p.click("#approvals li:not([inert])", "Deny")
	p.await("#approvals", "No call waits")
	if calls := h.Chat.Received("tools/call"); len(calls) != 1 {
		t.Errorf("the calls that ran are %v", calls)
	}

	sayAs(t, h, "visitor", "dm2", "take your time")
	p.click("nav", "Conversations")
	p.click("#directory", "visitor")
	p.click("#controls", "Abort the turn")
	p.click("#controls", "Undo the last turn")
	p.await("#controls", "1 message will leave the context")
	p.await("#transcript", "take your time")
	p.click("#controls", "Undo it")
	p.awaitGone("#transcript", "take your time")
	p.click("#controls", "Branch 2 of 2")
	p.await("#branches", "take your time")
	p.screenshot("branches")
}

func TestThePageShowsServersSchedulesAndUsage(t *testing.T) {
	h := busyHost(t)
	p := signIn(t, h, "")
	p.await("#feed", "awaiting")
	p.await("#parked", "the bot may not post here")
	p.await("#servers", "retrying")
	p.screenshot("console")
	p.click("nav", "Conversations")
	p.click("#directory", "#incidents")
	p.await("#transcript", `chat--rollback {"build":9007199254740993,"service":"api"}`)
	p.screenshot("conversations")

	p.click("nav", "Host")
	p.await("#schedules", "Start the stand-up.")
	p.click("#servers", "tickets")
	p.await("#servers pre", "the API token has expired")
	p.screenshot("host")

	p.click("nav", "Usage")
	p.click("#tokens", "7 days")
	today := h.JSON("usage").Get("0")
	p.await("#days", today.Get("day").Str)
	p.await("#days", today.Get("requests").Raw+" requests")
	p.until(`[...document.querySelectorAll("#cost .bars i")].map(bar => bar.offsetHeight > 100).join() === "false,false,false,false,false,false,true"`)
	p.expect(`document.querySelector("#tokens strong").innerText.replace(/\D/g, "")`, h.JSON("status").Get("tokens_today").Raw)
	p.screenshot("usage")
}

func TestAFollowersPageShowsTheNodesAndTheLeadersWork(t *testing.T) {
	leader, follower := newHost(t), harness.New(t)
	database := pgtest.Start(t, "fsync=off").URL
	leader.Set("cluster", harness.Object{"database": database, "node": "node-a"})
	refusePosts(leader, "dm1")
	leader.Start()
	follower.Set("cluster", harness.Object{"database": database, "node": "node-b"})
	follower.Set("console", harness.Object{"listen": ":0", "token": token})
	follower.Set("agents.assistant.system", "Be thorough.")
	follower.Launch()
	p := open(t, follower.URL("console")+"#/host")
	p.enter("#token", token)
	p.await("#state", "following")
	p.await("#nodes", "node-a\nleading")
	p.await("#nodes", "node-b\nfollowing")
	p.await("#nodes", "Its configuration differs in: agents")
	p.screenshot("nodes")

	leader.Chat.Say("dm1", "Hello there")
	p.click("nav", "Messages")
	p.fill("[name=text]", "hello")
	p.click("#feed", "the bot may not post here")
	refusePosts(leader, "none")
	p.click("#story", "Retry all")
	p.await("#story .pill", "replied")

	p.click("#story", "Close")
	p.eval(`getSelection().selectAllChildren(document.querySelector("#feed .words"))`) // which holds the rows in place
	leader.Do("forget", "chat/dm1")
	p.await("#feed", "No message matches")
}

func TestOnAPhoneEverythingIsReachedByTouchAndByKeyboard(t *testing.T) {
	h := busyHost(t)
	p := signIn(t, h, "")
	p.do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch))
	// Text that is cut short with an ellipsis is whole in its story. Nothing else may pass the edge of its card.
	const clipped = `[...document.querySelectorAll("header *, main *, dialog[open] *")].filter(e => !e.parentElement.closest(".clip") && e.checkVisibility() &&
		e.getBoundingClientRect().right > Math.min(360, e.closest(".card")?.getBoundingClientRect().right ?? 360) + 1).map(e => e.outerHTML).join()`
	inSight := func(selector string) string {
		return `(r => r.top >= 0 && r.top < innerHeight / 2)(document.querySelector("` + selector + `").getBoundingClientRect())`
	}
	for view, text := range map[string]string{
		"Messages": "Lunch", "Conversations": "#incidents", "Waiting": "chat--rollback", "Host": "stand-up", "Usage": "requests",
	} {
		p.tap("header nav", view)
		p.await("main#"+strings.ToLower(view), text)
		p.expect(clipped, "")
		p.screenshot("phone-" + view)
	}
	p.tap("header nav", "Messages")
	p.tap("#feed", "roll back")
	p.await("#story", "chat--rollback")
	p.expect(inSight("#story")+" && "+clipped, "")
	p.screenshot("phone-story")
	p.tap("#story", "of assistant")
	p.await("#transcript", "Watching the error rate")
	p.expect(inSight("#chosen")+" && "+clipped, "")
	p.screenshot("phone-transcript")
	p.tap("#chosen", "←")
	p.await("#directory", "on-call")

	p.tabTo("#releases")
	p.do(chromedp.KeyEvent("\r"))
	p.await("#transcript", "post the changelog")
	p.until(`document.activeElement.ariaLabel === "All conversations"`)
	p.expect(inSight("#chosen"), "true")
}

func TestSomeoneWithNoNameIsFoundOnlyByTheirIDOrCode(t *testing.T) {
	h := newHost(t)
	h.Set("people.allow", nil)
	h.Start()
	sayAs(t, h, "", "dm1", "hello")
	p := signIn(t, h, "#/waiting")
	p.await("#people", "chat/u")
	p.fill("#people input", "undefined")
	p.await("#people", "No one matches.")
}
