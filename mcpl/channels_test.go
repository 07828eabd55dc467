package mcpl

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

func (f *fake) opened() []string { return f.each("channels/open", "params.channelId") }

func TestMessageBecomesAnEvent(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		answer := r.fake("chat").connect().register("general").call("channels/incoming", incoming(message("general", "hello",
			`"threadId":"t1","author":{"id":"u1","name":"Ann"},"timestamp":"2026-03-05T11:30:00+01:00"`,
			`"tags":["chat:mention","chat:ambient","bare"],"metadata":{"a":1}`)))
		has(t, answer, "result", `{"results":[{"messageId":"hello","accepted":true}]}`)
		same(t, r.host.lastEvent(t), Event{
			Lane: LaneIncoming, ID: "hello", Channel: Channel{ID: "general", Kind: KindChannel, Label: "#general", Platform: "test", RawID: "raw-general"},
			Thread: "t1", AuthorID: "u1", AuthorName: "Ann", Time: time.Date(2026, 3, 5, 10, 30, 0, 0, time.UTC),
			Content: []content.Block{content.Text("hello")}, Tags: []string{"chat:addressed", "chat:mention"},
			Metadata: json.RawMessage(`{"a":1}`),
		})
	})
}

func TestEachDescriptorAndMessageIsJudgedByItself(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.EnabledChannels, f.DisabledChannels = []string{"acme/*"}, []string{"acme/admin"}
		answer := f.connect().call("channels/register", channelList("acme/general", "acme/admin", "other/general", ""))
		has(t, answer, "result.results.#.accepted", "[true,false,false,false]",
			"result.results.#.reason", `["capability_denied","capability_denied","invalid_descriptor"]`)

		answer = f.call("channels/incoming", incoming(message("acme/admin", "a"), message("acme/general", "b"),
			message("acme/new", "c"), message("acme/general", "d", `"content":7`), `7`, message("acme/general", "e")))
		has(t, answer, "result.results.#.accepted", "[false,true,false,false,false,true]",
			"result.results.#.reason", `["channel_not_permitted","unknown_channel","invalid_message","invalid_message"]`)
		list(t, r.host.texts(), "b", "e")
		has(t, f.call("channels/list", "{}"), "result.channels.#.id", `["acme/general"]`)
	})
}

func TestRefusedDescriptorInANotificationIsShownToTheOperator(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.DisabledChannels = []string{"admin"}
		f.connect().notify("channels/changed", `{"added":[`+descriptor("admin")+`,`+descriptor("general")+`]}`)
		contains(t, f.warnings(), `"admin" was refused`)
		same(t, f.status().Channels, 1)
	})
}

func TestNarrowingAppliesToChannelsThatAreRegisteredAlready(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		f.DisabledChannels = []string{"general"}
		f.update()
		has(t, f.call("channels/incoming", incoming(message("general", "a"))), "result.results.0.reason", `"channel_not_permitted"`)
		has(t, f.call("push/event", push("b", `"origin":{"channelId":"raw-general"}`)), "error.code", "-32017")
		is(t, r.post("chat", Post{Channel: "general"}), ErrRefused)
		is(t, r.OpenChannel(r.ctx, "chat", "general"), ErrRefused)
		same(t, len(r.Channels("chat")), 0)
	})
}

func TestChangedAddsUpdatesAndRemoves(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("a", "b")
		must(t, r.OpenChannel(r.ctx, "chat", "b"))
		answer := f.call("channels/changed", `{"removed":["a"],"added":[{"id":"c"}],"updated":[{"id":"b","label":"new"}]}`)
		has(t, answer, "result.results.#.id", `["c","b"]`)
		same(t, r.Channels("chat"), []ChannelStatus{
			{Channel{ID: "b", Kind: KindChannel, Label: "new"}, true}, {Channel{ID: "c", Kind: KindChannel}, false},
		})
		has(t, f.call("channels/incoming", incoming(message("a", "gone"))), "result.results.0.accepted", "false")
	})
}

func TestOpenChannelsAreRestoredAfterAReconnect(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.host.wantOpen = []string{"bound"}
		all := []string{"asked", "bound", "ops-1", "ops-2", "quiet"}
		f := r.fake("chat")
		f.Subscribe = []string{"ops-*"}
		list(t, f.connect().register(all...).opened(), "ops-1", "ops-2", "bound")
		must(t, r.OpenChannel(r.ctx, "chat", "asked"))
		must(t, r.OpenChannel(r.ctx, "chat", "asked"))
		must(t, r.CloseChannel(r.ctx, "chat", "ops-2"))
		list(t, f.opened(), "ops-1", "ops-2", "bound", "asked")
		list(t, f.each("channels/close", "params.channelId"), "ops-2")

		f.hangUp()
		pass(2 * time.Second)
		list(t, f.register(all...).opened(), "asked", "ops-1", "bound")
	})
}

func TestNewSubscriptionOpensOnTheLiveConnection(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		f.Subscribe = []string{"*"}
		f.update()
		list(t, f.opened(), "general")
	})
}

func TestOpenIsTriedAgainUnlessItWasRefused(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("locked", "slow")
		f.on("channels/open", failure(-32024))
		is(t, r.OpenChannel(r.ctx, "chat", "locked"), ErrRefused)
		f.ignore("channels/open")
		is(t, r.OpenChannel(r.ctx, "chat", "slow"), context.DeadlineExceeded)
		pass(30 * time.Second)
		f.on("channels/open", result("{}"))
		pass(time.Hour)
		list(t, f.opened(), "locked", "slow", "slow", "slow")
		same(t, r.Channels("chat")[1].Open, true)
	})
}

func TestPublishSaysWhetherAnotherTryIsSafeAndUseful(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		publish := func(answer string) error {
			f.on("channels/publish", answer)
			return r.post("chat", Post{Channel: "general", Conversation: "c1", Content: []content.Block{content.Text("<hi>")}})
		}
		must(t, publish(result(`{"delivered":true}`)))
		sent := f.last("channels/publish")
		has(t, sent, "params.channelId", `"general"`, "params.conversationId", `"c1"`, "params.threadId", "")
		same(t, sent.Get("params.content.0.text").Str, "<hi>")
		f.on("channels/publish", result(`{"delivered":true,"messageId":77}`))
		posted, err := r.Publish(r.ctx, "chat", Post{Channel: "general"})
		must(t, err)
		same(t, posted, Posted{MessageID: "77"})
		is(t, publish(failure(-32023)), ErrRefused)
		is(t, publish(failure(-32603)), ErrServerFault)
		says(t, publish(result(`{"delivered":false,"reason":"archived"}`)), "refused: the server did not deliver it: archived")
		is(t, publish(`"error":{"code":-32000,"message":"down","data":{"retryable":true}}`), ErrTryLater)
		for _, unsure := range []string{"", `"error":{"code":-32000,"message":"busy","data":{"retryable":true}}`} {
			if err := publish(unsure); err == nil || errors.Is(err, ErrRefused) || errors.Is(err, ErrDown) {
				t.Errorf("after the answer %q: %v", unsure, err)
			}
		}
		f.hangUp()
		is(t, publish(""), ErrDown)
		is(t, r.post("nobody", Post{}), ErrUnknownServer)
	})
}

func TestRefusalIsNotFinalWhileAServerHasYetToRegisterItsChannels(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.fake("chat").connect().on("channels/publish", failure(-32023))
		err := r.post("chat", Post{Channel: "general"})
		same(t, errors.Is(err, ErrDown) && !errors.Is(err, ErrRefused), true)
		pass(startUpTime)
		is(t, r.post("chat", Post{Channel: "general"}), ErrRefused)
	})
}

func TestAcknowledgeNeedsItsCapabilityAndCanBeTurnedOff(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f, without := r.offering(fullManifest).connect(), r.fake("without").connect()
		r.Acknowledge("chat", "general", "m1")
		r.Acknowledge("without", "general", "m1")
		has(t, f.last("channels/acknowledge"), "params.channelId", `"general"`, "params.messageId", `"m1"`)
		same(t, len(without.got("channels/acknowledge")), 0)
		f.NoAcknowledge = true
		f.update()
		r.Acknowledge("chat", "general", "m2")
		same(t, len(f.got("channels/acknowledge")), 1)
	})
}
