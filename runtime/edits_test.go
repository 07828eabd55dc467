package runtime_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

func edited(channel, id, text string, tags ...string) object {
	return with(incoming(channel, text), "messageId", id, "author", nil, "tags", append(tags, "chat:edited"))
}

func pushOf(eventID, text string, more ...any) object {
	return with(object{"featureSet": "chat", "eventId": eventID, "payload": object{"content": textBlocks(text)}}, more...)
}

func TestChangesAndNoticesAreContextAndWakeNoOne(t *testing.T) {
	r, chat := guarded(t, runtime.People{Allow: []string{"chat/u1"}})
	r.start()
	chat.say("dm1", "hello")
	chat.reply("hello")
	for _, tag := range []string{"reaction", "reaction-remove", "system", "edited", "deleted"} {
		m := with(incoming("dm1", "was "+tag), "tags", []string{"chat:" + tag, "chat:mention"})
		if tag != "system" {
			m["messageId"] = "hello"
		}
		chat.deliver(m, with(incoming("dm2", "none "+tag), "tags", []string{"chat:deleted"}))
	}
	chat.say("dm1", "next")
	chat.reply("next")
	holds(t, r.seen(), "was reaction\n", "was reaction-remove", "was system", "was edited", "was deleted", "next")
	equal(t, strings.Count(r.seen(), `overheard="true"`), 5)
	equal(t, fmt.Sprint(r.count(trace.TurnStarted), r.count(trace.ConversationSpawned)), "2 1")
}

func TestEditIsComparedOnlyWithTheLatestVersion(t *testing.T) {
	r, chat := guarded(t, runtime.People{Allow: []string{"chat/u1"}})
	r.start()
	chat.deliver(with(incoming("general", "A"), "messageId", "m", "threadId", "t"))
	for _, text := range []string{"A", "B", "B", "C", "B", "B", "C"} {
		chat.deliver(edited("general", "m", text))
	}
	stories, err := r.records().Explain(background, "m")
	must(t, err)
	var versions []string
	for _, s := range stories {
		versions = append(versions, s.Text+s.AuthorID+s.Thread)
	}
	same(t, versions, "Au1t", "Bu1t", "Cu1t", "Bu1t", "Cu1t")
}

func TestEditIsAnsweredOnlyIfItAddsTheFirstMention(t *testing.T) {
	for _, coalesced := range []bool{false, true} {
		t.Run(fmt.Sprint("coalesced ", coalesced), func(t *testing.T) {
			r, chat := guarded(t, runtime.People{Allow: []string{"chat/u1"}})
			r.start()
			send := func(m object) {
				if coalesced {
					m = with(m, "eventId", fmt.Sprint(m["content"]), "coalesce", object{"key": "message:m"})
				}
				chat.deliver(m)
			}
			send(with(incoming("general", "plain"), "messageId", "m", "threadId", "t"))
			r.await(1, trace.Unrouted)
			send(edited("general", "m", "with a mention", "chat:mention"))
			chat.reply("with a mention")
			equal(t, chat.await(1, "channels/publish").Get("threadId").Str, "t")
			send(edited("general", "m", "again", "chat:mention"))
			send(edited("general", "m", "and again", "chat:mention"))
			r.await(3, trace.Routed)
			chat.say("general", "@next")
			chat.reply("@next")
			equal(t, r.count(trace.TurnStarted), 2)
		})
	}
}

func TestReplacementOfAnUnreadMessageKeepsItsWakeItsIDAndItsThread(t *testing.T) {
	r, chat := guarded(t, runtime.People{Allow: []string{"chat/u1"}})
	r.start()
	must(t, r.Quiesce(background))
	chat.deliver(with(incoming("dm1", "draft"), "messageId", "m", "threadId", "t", "eventId", "e1", "coalesce", object{"key": "k"}))
	for range 2 {
		edit := pushOf("e2", "final", "tags", []string{"chat:edited"}, "coalesce", object{"key": "k", "channelId": "dm1"})
		equal(t, chat.accepted("push/event", edit).Get("coalesce.outcome").Str, "replaced")
	}
	must(t, r.Resume(background))
	chat.reply("final")
	holds(t, r.seen(), `from_id="u1"`, `thread="t" id="m"`, "final", "!draft")
}

func TestEditWithNoAuthorHasTheStandingOfItsMessage(t *testing.T) {
	r, chat := guarded(t, runtime.People{Allow: []string{"chat/u1"}})
	r.start()
	chat.deliver(with(incoming("general", "@hello"), "messageId", "ours"), with(from("u2", "general", "aside"), "messageId", "theirs"))
	chat.reply("hello")
	for _, id := range []string{"ours", "theirs", "unknown"} {
		chat.accepted("push/event", pushOf("discord_edit_"+id, "[message edited] of "+id, "origin", object{"mcplChannelId": "general"}))
	}
	chat.deliver(with(edited("general", "ours", "by another"), "author", object{"id": "u2"}))
	chat.say("general", "@next")
	chat.reply("@next")
	holds(t, r.seen(), "of ours", "!of theirs", "!of unknown", "!by another")
	equal(t, r.story("unknown").Outcome, record.OutcomeUnrouted)
}

func TestChangeOfAMessageWhoseAuthorIsNotStoredIsNeitherHeardNorAnswered(t *testing.T) {
	r, chat := guarded(t, runtime.People{Allow: []string{"chat/u1"}})
	r.start()
	chat.deliver(incoming("general", "@hello"), from("u2", "general", "theirs"), incoming("dm1", "private"))
	chat.reply("@hello")
	chat.reply("private")
	for _, id := range []string{"theirs", "private"} {
		must(t, r.Forget(background, runtime.ForgetTarget{Message: id}))
	}
	for _, id := range []string{"theirs", "unknown"} {
		chat.deliver(edited("general", id, "unheard once"), edited("general", id, "unheard twice"))
	}
	chat.deliver(with(edited("general", "other", "unheard deletion"), "tags", []string{"chat:deleted"}))
	chat.deliver(with(edited("general", "@hello", "unheard by name"), "author", object{"name": "someone"}))
	chat.deliver(with(edited("dm1", "private", "old news"), "author", object{"id": "u1"}))
	chat.say("general", "@next")
	chat.reply("@next")
	holds(t, r.everSeen(), "!unheard")
	equal(t, slices.Contains(lastVersion(r, "private").Tags, "host:context-only"), true)
}

func lastVersion(r *rig, id string) record.Story {
	stories, err := r.records().Explain(background, id)
	must(r.t, err)
	return stories[len(stories)-1]
}

func TestUnreadMessageIsAnsweredWhateverElseComesUnderItsKey(t *testing.T) {
	for name, next := range map[string]object{
		"a stranger's message":    from("u2", "general", "@other"),
		"a reaction":              with(incoming("general", "+1"), "messageId", "m", "tags", []string{"chat:reaction"}),
		"an event with no author": with(incoming("general", "@other"), "author", nil),
		"a bare edit":             edited("general", "m", "@question, mended"),
	} {
		t.Run(name, func(t *testing.T) {
			r, chat := guarded(t, runtime.People{Allow: []string{"chat/u1"}})
			r.start()
			must(t, r.Quiesce(background))
			chat.deliver(with(incoming("general", "@question"), "messageId", "m", "eventId", "e1", "coalesce", object{"key": "k"}))
			chat.deliver(with(next, "eventId", "e2", "coalesce", object{"key": "k"}))
			must(t, r.Resume(background))
			chat.reply("@question")
		})
	}
}

func TestRenderIsGivenNoStrangersNotice(t *testing.T) {
	r, chat := guarded(t, runtime.People{Allow: []string{"chat/u1"}})
	chat.answer("push/render", object{"content": textBlocks("rendered")})
	r.start()
	must(t, r.Quiesce(background))
	for i, author := range []string{"u1", "u2", "u1"} {
		chat.accepted("push/event", pushOf(fmt.Sprint("e", i), "fallback", "tags", []string{"chat:mention"}, "origin", object{"authorId": author},
			"coalesce", object{"key": "k", "channelId": "general", "deferred": true, "data": object{"by": author}}))
	}
	must(t, r.Resume(background))
	equal(t, chat.await(1, "push/render").Get("notices.#.data.by").Raw, `["u1","u1"]`)
}

func TestForgottenReactionTakesNothingFromItsMessage(t *testing.T) {
	r, chat := guarded(t, runtime.People{Allow: []string{"chat/u1"}})
	r.start()
	chat.deliver(incoming("general", "liked"), with(from("u2", "general", "+1"), "messageId", "liked", "tags", []string{"chat:reaction"}))
	must(t, r.Forget(background, runtime.ForgetTarget{Author: "chat/u2"}))
	chat.deliver(with(incoming("general", "@look"), "metadata", object{"replyTo": "liked"}))
	holds(t, chat.reply("@look")+r.seen(), ">\nliked\n")
	chat.deliver(edited("general", "liked", "now a mention", "chat:mention"))
	chat.reply("now a mention")
}
