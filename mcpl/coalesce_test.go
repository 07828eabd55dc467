package mcpl

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

func TestSubjectIsSharedByBothLanesAndByNoOtherScope(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.offering(strings.Replace(chatManifest, `"chat":`, `"general": {"uses": ["pushEvents"]}, "chat":`, 1))
		f.connect().register("general", "random")
		subject := func(method, params string) string {
			t.Helper()
			accepted(t, f.call(method, params))
			return r.host.lastEvent(t).Coalesce.Subject
		}
		const key = `"eventId":"e","coalesce":{"key":"k"}`
		created := subject("channels/incoming", incoming(message("general", "a", key)))
		same(t, subject("push/event", push("b", `"coalesce":{"key":"k","channelId":"general"}`)), created)
		same(t, r.host.lastEvent(t).Channel.ID, "general")

		subjects := map[string]bool{created: true}
		subjects[subject("channels/incoming", incoming(message("random", "c", key)))] = true
		subjects[subject("push/event", push("d", key, `"origin":{"mcplChannelId":"general"}`))] = true // origin selects no scope
		subjects[subject("push/event", push("e", key, `"featureSet":"general"`))] = true
		same(t, len(subjects), 4)
	})
}

func TestOutcomesGoBackToTheMessagesThatTheyBelongTo(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.host.admit = func(_ context.Context, _ string, events []Event) (receipts []Receipt, _ error) {
			for _, e := range events {
				receipts = append(receipts, Receipt{Outcome: OutcomeReplaced, PriorEventID: "before " + e.EventID})
			}
			return receipts, nil
		}
		f := r.fake("chat").connect().register("general")
		answer := f.call("channels/incoming", incoming(
			message("general", "no event id", `"coalesce":{"key":"k"}`),
			message("general", "plain"),
			message("general", "edit", `"eventId":"e1","coalesce":{"key":"k"}`)))
		has(t, answer, "result.results.0.reason", `"coalesce_invalid"`, "result.results.1.coalesce", "",
			"result.results.2.coalesce", `{"outcome":"replaced","priorEventId":"before e1"}`)
		has(t, f.call("push/event", push("e2", `"coalesce":{"key":"k"}`)), "result.coalesce.priorEventId", `"before e2"`)
		has(t, f.last("initialize"), "params.capabilities.experimental.mcpl.eventCoalescing", "true")
	})
}

func TestOnlyAStormOfReplacementsIsMadeToPause(t *testing.T) {
	for every, want := range map[time.Duration]int{10 * time.Millisecond: 2, lull: 0} {
		bubble(t, func(t *testing.T, r *rig) {
			r.host.admit = func(context.Context, string, []Event) ([]Receipt, error) {
				return []Receipt{{Outcome: OutcomeReplaced}}, nil
			}
			f, pauses := r.fake("chat").connect(), 0
			for range 250 {
				id := f.ask("push/event", push("reading", `"coalesce":{"key":"k"}`))
				if !f.answer(id).Exists() {
					pauses++
					pass(lull)
				}
				accepted(t, f.answer(id))
				pass(every)
			}
			same(t, pauses, want)
		})
	}
}

func TestMalformedCoalesceIsNeverASilentAppend(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		for wish, field := range map[string]string{
			`"k"`:       "key",
			`{}`:        "key",
			`{"key":7}`: "key",
			`{"key":"` + strings.Repeat("é", 129) + `"}`:                             "key",
			`{"key":"k","initial":1}`:                                                "initial",
			`{"key":"k","retract":true,"deferred":true}`:                             "retract",
			`{"key":"k","retract":true,"initial":true}`:                              "retract",
			`{"key":"k","data":{}}`:                                                  "data",
			`{"key":"k","channelId":""}`:                                             "channelId",
			`{"key":"k","deferred":true,"data":"` + strings.Repeat("x", 4096) + `"}`: "data",
		} {
			has(t, f.call("push/event", push("a", `"coalesce":`+wish)), "error.code", "-32602", "error.data.field", `"coalesce.`+field+`"`)
		}
		for _, wish := range []string{`{"key":"k","deferred":true}`, `{"key":"k","channelId":"general"}`} {
			answer := f.call("channels/incoming", incoming(message("general", "a", `"eventId":"e","coalesce":`+wish)))
			has(t, answer, "result.results.0.reason", `"coalesce_invalid"`)
		}
		list(t, r.host.texts())
	})
}

func TestChannelScopedPushNeedsTheChannelsAuthority(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		retract := func(channel string) string {
			return `{"featureSet":"chat","eventId":"e","payload":{},"coalesce":{"key":"k","retract":true,"channelId":"` + channel + `"}}`
		}
		accepted(t, f.call("push/event", retract("general")))
		same(t, r.host.lastEvent(t).Coalesce.Retract, true)
		has(t, f.call("push/event", retract("nowhere")), "error.code", "-32023")
		f.Deny = []string{"channels.incoming"}
		f.update()
		has(t, f.call("push/event", retract("general")), "error.code", "-32017")
	})
}

func TestRenderReturnsTheNoticesToTheirServer(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		accepted(t, f.call("push/event", push("e1", `"coalesce":{"key":"doc","deferred":true,"data":{"n": 12345678901234567890}}`)))
		wish := r.host.lastEvent(t).Coalesce
		same(t, wish.Data, json.RawMessage(`{"n":12345678901234567890}`))

		f.on("push/render", result(`{"content":[{"type":"text","text":"rendered"}]}`))
		blocks, err := r.Render(r.ctx, "chat", RenderRequest{
			FeatureSet: "chat", Key: wish.Key, EventID: "e1", Dropped: 2, Notices: []Notice{{EventID: "e1", Time: time.Now(), Data: wish.Data}},
		})
		must(t, err)
		same(t, content.JoinText(blocks), "rendered")
		has(t, f.last("push/render"), "params", `{"featureSet":"chat","key":"doc","eventId":"e1","notices":[`+
			`{"eventId":"e1","timestamp":"2000-01-01T00:00:00Z","data":{"n":12345678901234567890}}],"dropped":2}`)
	})
}

func TestRenderThatFailsCallsForTheFallback(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		for _, answer := range []string{"", failure(-32603), result(`{"content":7}`), result(`{}`)} {
			f.on("push/render", answer)
			began := time.Now()
			_, err := r.Render(r.ctx, "chat", RenderRequest{FeatureSet: "chat", Key: "doc"})
			if err == nil || errors.Is(err, ErrRefused) || time.Since(began) > hookTime {
				t.Errorf("after the answer %q: %v, in %s", answer, err, time.Since(began))
			}
		}
	})
}

func TestRenderIsAuthorisedBeforeAndAfter(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect().register("general")
		f.ignore("push/render")
		render := func() error {
			_, err := r.Render(r.ctx, "chat", RenderRequest{FeatureSet: "chat", ChannelID: "general", Key: "doc"})
			return err
		}
		rendering := meanwhile(render)
		f.call("channels/changed", `{"removed":["general"]}`)
		f.reply("push/render", result(`{"content":"too late"}`))
		is(t, <-rendering, ErrRefused)
		is(t, render(), ErrRefused)
		same(t, len(f.got("push/render")), 1)
	})
}
