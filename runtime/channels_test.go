package runtime_test

import (
	"fmt"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

func TestCatchUpByRawIDIsAnsweredAfterARestart(t *testing.T) {
	r := newRig(t)
	f := r.server("chat")
	r.start()
	f.accepted("channels/register", object{"channels": []object{{"id": "dm:9", "address": object{"channelId": "9"}, "isDM": true}}})
	f.say("dm:9", "first")
	f.reply("first")
	r.restart()
	f.links.nth(t, 2)
	f.accepted("push/event", object{
		"featureSet": "chat", "eventId": "e", "origin": object{"channelId": "9", "authorId": "u1"}, "payload": object{"content": textBlocks("missed")},
	})
	f.reply("missed")
	equal(t, f.await(f.count("channels/publish"), "channels/publish").Get("channelId").Str, "dm:9")
}

func TestPostByAToolIsSplitForItsPlatform(t *testing.T) {
	r := newRig(t)
	f := r.server("chat")
	r.agent.Reach = []string{"*"}
	r.script(calling("channel_publish", fmt.Sprintf(`{"channel": "news", "text": "%02000d end"}`, 0)))
	r.start()
	f.accepted("channels/register", object{"channels": []object{{"id": "news", "type": "discord"}}})
	r.send("dm", "go")
	equal(t, f.reply("end"), " end")
	equal(t, len(f.await(1, "channels/publish").Get("content.0.text").Str), 2000)
}

func BenchmarkPostAmongChannels(b *testing.B) {
	for _, n := range []int{100, 100_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			r := newRig(b)
			f := newFake(b, "chat")
			r.agent.Reach, r.config.Servers = []string{"*"}, []mcpl.Server{f.Server}
			r.script(calling("channel_publish", `{"channel": "general", "text": "hello"}`))
			r.start()
			for first := 0; first < n; first += 100 {
				var channels []object
				for i := range 100 {
					channels = append(channels, object{"id": fmt.Sprint("c", first+i)})
				}
				f.accepted("channels/register", object{"channels": channels})
			}
			for i := 1; b.Loop(); i++ {
				r.send(fmt.Sprint("dm", i), "go")
				r.await(2*i, trace.ReplyDelivered)
			}
		})
	}
}
