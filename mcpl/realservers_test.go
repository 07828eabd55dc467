package mcpl

// These tests give fakes the habits of the real servers: heartbeat, Discord, Slack, Zulip and Telegram.

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

func (r *rig) heartbeat() *fake {
	f := r.offering(`{"version":"0.4","pushEvents":true,"channels":false,"featureSets":[{"name":"heartbeat","uses":["tools"]}]}`)
	f.on("featureSets/update", failure(-32601))
	return f
}

var beat = push("beat", `"featureSet":"heartbeat"`, `"origin":{"source":"heartbeat"}`)

func TestServerThatDoesNotKnowThePolicyIsLegacy(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.heartbeat().connect()
		accepted(t, f.call("push/event", beat))
		same(t, r.host.lastEvent(t).Channel, Channel{})
		same(t, f.status().Legacy, true)
		contains(t, f.warnings(), "heartbeat uses pushEvents without declaring it")

		f.Deny = []string{"pushEvents"} // the host's grant still applies
		f.update()
		has(t, f.call("push/event", beat), "error.code", "-32002")
		f.Deny = nil
		f.update()
		accepted(t, f.call("push/event", beat))
	})
}

func TestStrictLeavesALegacyServerOnlyItsTools(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.heartbeat()
		f.Strict = true
		has(t, f.connect().call("push/event", beat), "error.code", "-32002")
		list(t, r.toolNames(), "chat--look", "chat--touch")
		f.Strict = false
		f.update()
		accepted(t, f.call("push/event", beat))
	})
}

func TestVersionStringDecidesNothing(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.heartbeat()
		f.on("featureSets/update", result(`{"accepted":true}`))
		has(t, f.connect().call("push/event", beat), "error.data.reason", `"declaration_mismatch"`)
		same(t, f.status().Legacy, false)
	})
}

func TestReminderPushedRightAfterTheHandshakeIsNotRefused(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.heartbeat()
		f.handle("notifications/initialized", func(gjson.Result) string {
			f.request("push/event", beat)
			time.Sleep(7 * time.Millisecond)
			return ""
		})
		accepted(t, f.connect().answer("1"))
	})
}

func TestManifestIsReadLeniently(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.offering(`{"version":0.4,"pushEvents":true,"channels":true,"rollback":true,"scopedAccess":{"x":[1]},
			"featureSets":[{"name":"chat","uses":["pushEvents"],"hostState":false,"tagOntology":7},{"uses":[]},null]}`).connect()
		same(t, len(f.status().Grant), 9)
		accepted(t, f.call("push/event", push("hello", `"extra":{"nested":[true]}`)))
	})
}

func TestHandshakeKeepsItsOrderAndAnyReplyIsASignOfLife(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		var methods []string
		for _, frame := range f.link().frames() {
			methods = append(methods, frame.Get("method").Str)
		}
		list(t, methods, "initialize", "notifications/initialized", "featureSets/update", "tools/list")
		same(t, f.status().Protocol, "2024-11-05")

		f.ignore("tools/call")
		_, err := r.CallTool(r.ctx, "chat", ToolCall{Name: "look"})
		is(t, err, context.DeadlineExceeded)
		pass(time.Hour)
		same(t, len(f.got("ping")), 1) // which got -32601
		same(t, f.starts(), 1)
	})
}

func TestToolsAreGrantedAndTheHostEnforcesWhatServersIgnore(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.Deny = []string{"channels.incoming"}
		policy := f.connect().register("general").last("featureSets/update")
		contains(t, policy.Get("params.effectiveCapabilities").Raw, `"tools"`)
		has(t, policy, "params.enabled", `["chat"]`, "params.disabled", "[]")
		has(t, f.call("channels/incoming", incoming(message("general", "regardless"))), "error.code", "-32002")
		has(t, f.call("push/event", push("by the back door", `"origin":{"mcplChannelId":"general"}`)), "error.code", "-32017")
	})
}

func TestPlainTextIsSkippedAndLongLinesAreTaken(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		before := len(f.link().frames())
		for _, line := range []string{"[discord] Client initialized", "{ guilds: 2 }", `{"level":"info","method":"login"}`, "42", "[1]"} {
			f.write(line)
		}
		same(t, len(f.link().frames()), before)
		same(t, r.logs.FilterMessage("skipped output that is not JSON-RPC").Len(), 5)

		image := strings.Repeat("pixels.", 500_000)
		block := `"content":[{"type":"image","mimeType":"image/png","data":"` + base64.StdEncoding.EncodeToString([]byte(image)) + `"}]`
		accepted(t, f.call("channels/incoming", incoming(message("general", "photo", block))))
		got := r.host.lastEvent(t).Content[0]
		same(t, got.Type == content.TypeImage && string(got.Data) == image, true)
	})
}

func TestMentionPushedFromAClosedChannelIsAMessageOfIt(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		for _, name := range []string{`"mcplChannelId":"general","channelId":"9"`, `"channelId":"raw-general"`} {
			accepted(t, f.call("push/event", push("e1", `"origin":{`+name+`,"messageId":"m1","authorId":"u1","authorName":"Ann","isMention":true}`)))
			e := r.host.lastEvent(t)
			list(t, []string{e.Channel.ID, e.Channel.Label, e.ID, e.EventID, e.AuthorID, e.AuthorName}, "general", "#general", "m1", "e1", "u1", "Ann")
			list(t, e.Tags, "chat:addressed", "chat:mention")
		}
		list(t, f.opened())
	})
}

func TestUnregisteredThreadCanBeRepliedToButIsNeverOpened(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		accepted(t, f.call("push/event", push("hello", `"origin":{"mcplChannelId":"thread-7","channelId":"7"}`)))
		same(t, r.host.lastEvent(t).Channel, Channel{ID: "thread-7", Kind: KindChannel, RawID: "7"})
		must(t, r.post("chat", Post{Channel: "thread-7"}))
		is(t, r.OpenChannel(r.ctx, "chat", "thread-7"), ErrUnknownChannel)

		f.on("channels/open", result(`{"channel":`+descriptor("another")+`}`))
		must(t, r.OpenChannel(r.ctx, "chat", "general"))
		list(t, f.each("channels/open", "params"), `{"channelId":"general","type":"test","address":{"channelId":"raw-general"}}`)
		same(t, r.Channels("chat"), []ChannelStatus{{Channel{"general", KindChannel, "#general", "test", "raw-general"}, true}})
	})
}

func TestEditOnAnUnknownRawChannelIsStoredForNoOne(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		for _, text := range []string{"first edit", "second edit", "second edit"} {
			accepted(t, f.call("push/event", push(text, `"eventId":"edit_1"`, `"origin":{"channelId":"999"}`)))
		}
		events := r.host.admitted()
		contains(t, events[0].Unroutable, `"999"`)
		same(t, events[0].ID, events[1].ID)
		same(t, events[0].Variant == events[1].Variant, false)
		same(t, events[1].Variant, events[2].Variant)
	})
}

func TestEveryDialectOfMentionDMAndBotBecomesTagsAndAKind(t *testing.T) {
	const mention, dm, group = "chat:addressed chat:mention", "chat:addressed chat:dm chat:private", "chat:group chat:private"
	for _, c := range []struct {
		descriptor, flags, tags string
		kind                    ChannelKind
		want                    string
	}{
		{flags: `"mentioned":false,"isDM":false,"isBot":false`, kind: KindChannel},
		{tags: `"chat:mention"`, kind: KindChannel, want: mention},
		{flags: `"mentioned":true`, tags: `"chat:ambient"`, kind: KindChannel, want: mention},
		{flags: `"isMention":true`, kind: KindChannel, want: mention},
		{flags: `"isReplyToBot":true`, kind: KindChannel, want: "chat:addressed chat:reply"},
		{flags: `"isBot":true`, kind: KindChannel, want: "chat:from-bot"},
		{tags: `"chat:dm"`, kind: KindDM, want: dm},
		{flags: `"isDM":true`, kind: KindDM, want: dm},
		{flags: `"isPrivate":true`, kind: KindDM, want: dm},
		{flags: `"chatType":"dm"`, kind: KindDM, want: dm},
		{flags: `"channel_type":"im"`, kind: KindDM, want: dm},
		{descriptor: `"is_im":true`, kind: KindDM, want: dm},
		{descriptor: `"channelType":"dm"`, kind: KindDM, want: dm},
		{descriptor: `"isPrivate":true`, kind: KindChannel},
		{descriptor: `"is_mpim":true`, tags: `"chat:dm","chat:addressed"`, kind: KindGroupDM, want: group},
		{flags: `"channel_type":"mpim"`, tags: `"chat:dm"`, kind: KindGroupDM, want: group},
		{flags: `"kind":"group_dm","isDM":true`, kind: KindGroupDM, want: group},
		{descriptor: `"kind":"group_dm"`, tags: `"chat:dm","chat:mention"`, kind: KindGroupDM, want: "chat:addressed chat:group chat:mention chat:private"},
	} {
		t.Run(c.descriptor+c.flags+c.tags, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				f := r.fake("chat").connect()
				f.call("channels/register", `{"channels":[{"id":"c","metadata":{`+c.descriptor+`}}]}`)
				tags := `"tags":[` + c.tags + `]`
				f.call("channels/incoming", incoming(message("c", "a", tags, `"metadata":{`+c.flags+`}`)))
				f.call("push/event", push("b", tags, `"origin":{`+strings.Trim(`"mcplChannelId":"c",`+c.flags, ",")+`}`))
				list(t, r.host.texts(), "a", "b")
				for _, e := range r.host.admitted() {
					same(t, e.Channel.Kind, c.kind)
					same(t, strings.Join(e.Tags, " "), c.want)
				}
			})
		})
	}
}

func TestEveryDialectOfThreadIsFoundAndRepliedTo(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		for _, name := range []string{"threadId", "threadTs", "topic"} {
			f.call("push/event", push("hello", `"origin":{"mcplChannelId":"general","`+name+`":"by `+name+`"}`))
			same(t, r.host.lastEvent(t).Thread, "by "+name)
		}
		must(t, r.post("chat", Post{Channel: "general", Thread: "t1"}))
		has(t, f.last("channels/publish"), "params.threadId", `"t1"`)
	})
}

func TestNotificationsAreTakenInOrderWithIDsThatRepeatAcrossChats(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.link().send(notification("channels/register", channelList("a", "b")))
		f.notify("channels/incoming", incoming(message("a", "one", `"messageId":7,"timestamp":""`), message("b", "two", `"messageId":7`)))
		list(t, r.host.texts(), "one", "two")
		events := r.host.admitted()
		list(t, []string{events[0].Channel.ID, events[0].ID, events[1].Channel.ID, events[1].ID}, "a", "7", "b", "7")
		same(t, events[0].Time.IsZero(), true)
		same(t, len(f.got("channels/list")), 0)
	})
}

func TestUnknownChannelIsAskedAboutOnceAndBriefly(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.on("channels/list", result(channelList("dm1")))
		accepted(t, f.call("channels/incoming", incoming(message("dm1", "first"))))

		f.ignore("channels/list") // as when the server is waiting for our answer
		id := f.ask("channels/incoming", incoming(message("nowhere", "a")))
		pass(listPatience)
		has(t, f.answer(id), "result.results.0.reason", `"unknown_channel"`)
		has(t, f.call("channels/incoming", incoming(message("nowhere", "b"))), "result.results.0.accepted", "false")
		same(t, len(f.got("channels/list")), 2)
	})
}

func TestFirstDMThatOvertakesItsRegistrationIsNotLost(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.ignore("channels/list")
		f.notify("channels/incoming", incoming(message("dm1", "first")))
		f.notify("channels/changed", `{"added":[{"id":"dm1","metadata":{"kind":"dm"}}]}`)
		pass(listPatience)
		same(t, r.host.lastEvent(t).Channel.Kind, KindDM)
	})
}

func TestChannelAnnouncedInsideAToolCallIsAnsweredBeforeItIsOpened(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.Subscribe = []string{"*"}
		f.connect().handle("tools/call", func(gjson.Result) string {
			id := f.request("channels/changed", `{"added":[`+descriptor("new")+`]}`)
			time.Sleep(time.Millisecond) // it reads no other request meanwhile
			accepted(t, f.answer(id))
			return result(`{"content":[]}`)
		})
		_, err := r.CallTool(r.ctx, "chat", ToolCall{Name: "look"})
		must(t, err)
		list(t, f.opened(), "new")
		frames := f.link().frames()
		answered := slices.IndexFunc(frames, func(frame gjson.Result) bool { return frame.Get("result.results").Exists() })
		has(t, frames[answered+1], "method", `"channels/open"`)
	})
}

func TestPublishIsARequestTypingANotificationAndStreamingOptional(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.hooked("chat").connect()
		a := r.BeginInference(r.ctx, turnOnChat)
		a.Text("Hello")
		pass(15 * time.Second)
		a.End(PhaseCompleted, "Hello")
		pass(time.Minute)
		list(t, f.each("channels/typing", "id"), "", "", "")
		has(t, f.last("channels/typing"), "params.channelId", `"general"`)
		same(t, len(f.got("channels/outgoing/chunk"))+len(f.got("channels/outgoing/complete")), 0)
		must(t, r.post("chat", Post{Channel: "general"}))
		same(t, f.last("channels/publish").Get("id").Exists(), true)
	})
}

func TestRollbackIsNeverSentUnasked(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.offering(statefulManifest).connect()
		f.callLeaving(`{"checkpoint":"a"}`)
		f.callLeaving(`{"checkpoint":"b","patch":"broken"}`)
		r.BeginInference(r.ctx, turnOnChat).End(PhaseAborted, "")
		same(t, len(f.got("state/rollback")), 0)
		f.hangUp()
		pass(time.Minute)
		same(t, len(f.got("state/rollback")), 0)
	})
}

func TestServersOwnMethodsGetMethodNotFoundEvenDuringTheHold(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.holding("chat")
		f.write(`{"jsonrpc":"2.0","id":"cmd-1","method":"host/restart","params":{}}`)
		has(t, f.answer(`"cmd-1"`), "error.code", "-32601")
		has(t, f.call("state/update", "{}"), "error.code", "-32601")
	})
}

func TestAnswerWhoseResultWasUndefinedStillCounts(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		f.on("channels/open", `"ignored":true`)
		must(t, r.OpenChannel(r.ctx, "chat", "general"))
	})
}
