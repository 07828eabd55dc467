package runtime_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// slowSpawns makes each spawn for a message that holds "first" wait at a latch, and then fail if it is to.
func slowSpawns(r *rig, fail *atomic.Bool) *latch {
	l := newLatch(r.t)
	r.module("seed", &probe{hooks: modules.Hooks{Seed: func(ctx context.Context, spawn modules.Spawn) ([]content.Block, error) {
		if !strings.Contains(spawn.Message.Text, "first") {
			return nil, nil
		}
		if err := l.pass(ctx); err != nil || fail.Load() {
			return nil, errors.Join(err, errors.New("no seed"))
		}
		return []content.Block{content.Text("the seed")}, nil
	}}})
	return l
}

// paths are the ways by which a mention on the channel general can arrive.
var paths = map[string]func(f *fake, word string){
	"plain": func(f *fake, word string) { f.say("general", word) },
	"push":  func(f *fake, word string) { f.accepted("push/event", pushed(word)) },
	"coalesced": func(f *fake, word string) {
		m := incoming("general", word)
		m["eventId"], m["coalesce"] = word, object{"key": word, "initial": true}
		f.deliver(m)
	},
	"deferred": func(f *fake, word string) {
		event := pushed(word)
		event["coalesce"] = object{"key": word, "deferred": true, "channelId": "general"}
		f.accepted("push/event", event)
	},
}

func pushed(word string) object {
	return object{
		"featureSet": "chat", "eventId": word, "origin": object{"mcplChannelId": "general"},
		"payload": object{"content": textBlocks(word)}, "tags": []string{"chat:mention"},
	}
}

func eachPairOfPaths(t *testing.T, test func(t *testing.T, spawns, arrives func(*fake, string))) {
	t.Parallel()
	for _, pair := range [][2]string{
		{"plain", "plain"}, {"plain", "push"}, {"plain", "coalesced"}, {"plain", "deferred"},
		{"push", "plain"}, {"coalesced", "plain"}, {"deferred", "plain"},
	} {
		t.Run(pair[1]+" during the spawn of "+pair[0], func(t *testing.T) { test(t, paths[pair[0]], paths[pair[1]]) })
	}
}

func rendering(chat *fake) {
	chat.handle("push/render", func(params gjson.Result) (object, bool) {
		return object{"content": textBlocks(params.Get("key").Str + " rendered")}, true
	})
}

func TestMessageDuringASpawnJoinsThatConversation(t *testing.T) {
	eachPairOfPaths(t, func(t *testing.T, spawns, arrives func(*fake, string)) {
		r := newRig(t)
		chat, l := r.server("chat"), slowSpawns(r, new(atomic.Bool))
		rendering(chat)
		r.start()
		spawns(chat, "@first")
		receive(t, l.reached)
		arrives(chat, "@second")
		l.open()
		chat.reply("@second")
		holds(t, r.seen(), "the seed", "@first", "@second")
		equal(t, strings.Count(r.seen(), "rendered\n</message>"), chat.count("push/render"))
		equal(t, chat.count("push/render"), strings.Count(t.Name(), "deferred"))
		equal(t, r.count(trace.ConversationSpawned), 1)
		equal(t, r.count(trace.SpawnFailed)+r.count(trace.Unrouted), 0)
	})
}

func TestMessageDuringASpawnThatFailsDecidesAfresh(t *testing.T) {
	eachPairOfPaths(t, func(t *testing.T, spawns, arrives func(*fake, string)) {
		r, fail := newRig(t), new(atomic.Bool)
		chat, l := r.server("chat"), slowSpawns(r, fail)
		rendering(chat)
		fail.Store(true)
		r.start()
		spawns(chat, "@first")
		receive(t, l.reached)
		arrives(chat, "@second")
		l.open()
		holds(t, chat.reply("@second"), "!@first")
		equal(t, r.count(trace.SpawnFailed), 3)
		equal(t, r.story("@first").Outcome, record.OutcomeParked)

		retried, err := r.Retry(background)
		must(t, err)
		equal(t, retried, 1)
		chat.reply("@first")
		equal(t, r.count(trace.ConversationSpawned), 1)
	})
}

func TestUnmentionedMessageDuringASpawnIsNotDropped(t *testing.T) {
	r := newRig(t)
	l := slowSpawns(r, new(atomic.Bool))
	r.start().send("#general", "@first")
	receive(t, l.reached)
	chatter := r.send("#general", "chatter")
	l.open()
	r.wait(chatter, record.OutcomeSkipped)
	r.say("#general", "@again")
	holds(t, r.seen(), "@first", "chatter", "@again")
}

func TestSlowSpawnDelaysNoOtherChannel(t *testing.T) {
	r := newRig(t)
	l := slowSpawns(r, new(atomic.Bool))
	r.start().send("slow", "first")
	receive(t, l.reached)
	equal(t, r.say("other", "hello"), "re: hello")
}

func TestChannelsThatShareAConversationSpawnItOnce(t *testing.T) {
	r := newRig(t)
	l := slowSpawns(r, new(atomic.Bool))
	r.policy(`{"scope": "agent"}`)
	first := r.start().send("a", "first on a")
	receive(t, l.reached)
	second := r.send("b", "first on b")
	l.open()
	holds(t, r.wait(first, record.OutcomeReplied).Reply, "first on a", "!first on b")
	holds(t, r.wait(second, record.OutcomeReplied).Reply, "first on b", "!first on a")
	equal(t, len(l.reached), 0)
	equal(t, r.status().Conversations, 1)
}

func TestChannelsWithLikeIDsNeverShareAConversation(t *testing.T) {
	r := newRig(t).start()
	other := r.Local("app.a", nil)
	ids := []string{"a:b", "a/b", "a-b", "a_b", "A-B", "a.b", "a\x00b", "a", "a "}
	for _, id := range ids {
		r.say(id, "hello")
	}
	sent, err := other.Send(background, runtime.Message{Channel: "b", Text: "hello"})
	must(t, err)
	r.wait(sent, record.OutcomeReplied)
	equal(t, r.status().Conversations, len(ids)+1)
}

func TestFaultedEventsRejoinTheirQueueWhenThePolicyChanges(t *testing.T) {
	r := newRig(t)
	r.config.Policy.Limits.AnswerBytes = 200
	r.policy(`{"scope": "thread"}`)
	r.start()
	for _, text := range []string{"one", "two"} {
		m := message("dm", text)
		m.Thread = strings.Repeat("t", 200) // it becomes a key, which makes the answer too large
		holds(t, r.wait(r.post(m), record.OutcomeParked).Why, "the policy faulted")
	}
	equal(t, r.count(trace.PolicyFaulted), 4)
	equal(t, r.status().Conversations, 0)
	r.say("dm", "goes on")

	r.config.Policy.Limits.AnswerBytes = 0
	r.reload()
	r.replies.await(t, 1, func(reply runtime.Reply) bool { return strings.Contains(reply.Text, "two") })
	holds(t, r.seen(), "one", "two")
	equal(t, r.status().Parked, 0)
}

func TestIdleConversationTakesOneClosingTurnThatIsPostedNowhere(t *testing.T) {
	r := newRig(t)
	r.policy(`{"idle_ttl": "1s", "closing_prompt": "Wrap up."}`)
	r.start().say("dm", "old")
	r.restart() // the timer survives it
	r.await(2, trace.TurnEnded)
	holds(t, r.seen(), "old", "Wrap up.")
	r.say("dm", "new")
	holds(t, flat(r.model.Requests()[2]), "!old\n", "new")
	equal(t, r.replies.nth(t, 2).Text, "re: new")
	conversations, err := r.records().Conversations(background, record.ConversationFilter{Stopped: true})
	must(t, err)
	equal(t, conversations[0].Generation, 2)
}

func TestForkStartsFromTheTrunkAsItStoodThen(t *testing.T) {
	r := newRig(t)
	r.agent.ShareTrunk = []string{"app/d*"}
	r.start()
	holds(t, r.wait(r.send("", "early beat"), record.OutcomeSkipped).Why, "no channel")
	r.say("dm", "hello")
	r.wait(r.send("", "late beat"), record.OutcomeSkipped)
	holds(t, r.seen(), "posted nowhere", "!hello")
	r.say("dm", "again")
	holds(t, r.seen(), "early beat", "hello", "again", "!late beat")
	own, err := r.records().History(background, r.replies.nth(t, 1).Conversation, record.Page{})
	must(t, err)
	equal(t, len(own), 4)
}

func TestTrunkPostsToItsHome(t *testing.T) {
	r := newRig(t)
	r.agent.Home = runtime.Channel{Server: "app", ID: "home"}
	equal(t, r.start().say("", "beat"), "re: beat")
	equal(t, r.replies.nth(t, 1).Channel, "home")
}
