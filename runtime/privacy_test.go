package runtime_test

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

var privacySeeds = flag.Int("privacy.seeds", 8, "how many seeds the test of privacy tries")

func TestOnlyTheHomeStartsFromTheTrunk(t *testing.T) {
	for scope, want := range map[string]string{"channel": "the mail", "agent": "!the mail"} {
		t.Run(scope, func(t *testing.T) {
			r := newRig(t)
			r.agent.Home = runtime.Channel{Server: "app", ID: "home"}
			r.policy(`{"scope":"` + scope + `"}`)
			r.script(scripted.Say("noted"))
			r.start().say("", "the mail")
			r.say("home", "hello")
			holds(t, r.seen(), want)
			r.say("other", "hello")
			holds(t, r.seen(), "!the mail")
		})
	}
}

func TestForkInheritsABoundedPartOfTheTurnsThatCameToAnAnswer(t *testing.T) {
	r := newRig(t)
	r.agent.ShareTrunk = []string{"*"}
	r.tool("read", func(context.Context) (string, error) { return strings.Repeat("bulk ", 6000), nil })
	r.start()
	beat := func(text string, step scripted.Step) {
		r.script(step)
		r.wait(r.send("", text), record.OutcomeSkipped)
	}
	for i := range 20 {
		beat(fmt.Sprint("old-", i, strings.Repeat(" filler", 300)), scripted.Say("noted"))
	}
	beat("large", func(ctx context.Context, req model.Request) (model.Response, error) {
		if len(req.Messages[len(req.Messages)-1].Results) > 0 {
			return scripted.Say("what it found")(ctx, req)
		}
		return scripted.Call("read", "{}")(ctx, req)
	})
	beat("was skipped", scripted.Call("skip_reply", "{}"))
	beat("was wordless", scripted.Say(""))
	r.script(acknowledge)
	for range 2 {
		r.say("dm", "hello")
		holds(t, r.seen(), "old-19", "large", "what it found", "hello", "!old-5 ", "!bulk", "!was skipped", "!was wordless")
		r.restart()
	}
	r.checkRequests()
}

func TestServersOwnToolReadsOnlyChannelsWithinReach(t *testing.T) {
	r, chat := guarded(t, runtime.People{Allow: []string{"*"}})
	r.agent.Reach = []string{"chat/general"}
	chat.answer("tools/list", object{"tools": []object{{"name": "history", "inputSchema": object{"type": "object"}}}})
	chat.answer("tools/call", object{"content": textBlocks("what was said")})
	r.start()
	for i, c := range [][2]string{
		{`{"channelId":"dm2"}`, "outside this conversation's reach"}, {`{"channels":["dm1","random"]}`, "outside this conversation's reach"},
		{`{"channelId":"dm1"}`, "what was said"}, {`{"channelId":"general"}`, "what was said"}, {`{"query":"dm2"}`, "what was said"},
	} {
		r.script(calling("chat--history", c[0]))
		chat.say("dm1", c[0])
		holds(t, chat.await(i+1, "channels/publish").Raw, c[1])
	}
	equal(t, chat.count("tools/call"), 3)
}

func TestServersOwnToolReachesNoExcludedChannelAndNoneByItsRawID(t *testing.T) {
	r, chat := guarded(t, runtime.People{Allow: []string{"*"}})
	r.config.Servers[0].DisabledChannels = []string{"random"}
	chat.answer("tools/list", object{"tools": []object{{"name": "add_reaction", "inputSchema": object{"type": "object"}}}})
	chat.answer("tools/call", object{"content": textBlocks("done")})
	r.start()
	chat.accepted("channels/register", object{"channels": []object{{"id": "quiet", "type": "test", "label": "quiet", "address": object{"channelId": "42"}}}})
	for i, channel := range []string{"random", "42"} {
		r.script(calling("chat--add_reaction", `{"channelId":"`+channel+`"}`))
		chat.say("dm1", channel)
		holds(t, chat.await(i+1, "channels/publish").Raw, "outside this conversation's reach")
	}
	equal(t, chat.count("tools/call"), 0)
}

func TestOnlyAToolThatPostsMayNameAChannelOutOfReach(t *testing.T) {
	r, chat := guarded(t, runtime.People{Allow: []string{"*"}})
	names := []string{"get_posts", "replyHistory", "LIST_BY_SENDER", "send_to_thread"}
	var tools []object
	for _, name := range names {
		tools = append(tools, object{"name": name, "inputSchema": object{"type": "object"}})
	}
	chat.answer("tools/list", object{"tools": tools})
	chat.answer("tools/call", object{"content": textBlocks("done")})
	r.start()
	for i, name := range names {
		r.script(calling("chat--"+name, `{"filter":{"channel":{"id":"dm2"}}}`))
		chat.say("dm1", name)
		chat.await(i+1, "channels/publish")
	}
	equal(t, chat.count("tools/call"), 1)
	equal(t, chat.await(1, "tools/call").Get("name").Str, "send_to_thread")
}

// A word says where it was written, and whether by a stranger.
var (
	privateWord = regexp.MustCompile(`w\d+-(\w+-\w+|trunk)-(known|stranger)`)
	framedText  = regexp.MustCompile(`(?s)<message( [^>]*)>(.*?)</message>`)
	placeOf     = regexp.MustCompile(`server="(\w+)"(?: channel="(\w+)")?`)
)

func TestNoTextReachesAnotherChannelAndNoStrangersTextIsHeardUnquoted(t *testing.T) {
	for seed := range *privacySeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r, first := guarded(t, runtime.People{})
			servers := []*fake{first, r.server("other")}
			r.script(func(ctx context.Context, req model.Request) (model.Response, error) { // it repeats all that it may
				var words []string
				for _, frame := range framedText.FindAllStringSubmatch(flat(req), -1) {
					if !strings.Contains(frame[1], `stranger="true"`) {
						words = append(words, privateWord.FindAllString(frame[2], -1)...)
					}
				}
				return scripted.Say("heard "+strings.Join(words, " "))(ctx, req)
			})
			r.start()
			r.pair("chat/u1", false)
			r.pair("other/u2", false) // the same ids are other people there
			referred := talkAtRandom(rand.New(rand.NewPCG(uint64(seed), 1)), servers)
			for _, server := range servers {
				for _, channel := range privateChannels {
					last := "w0-" + server.ID + "-" + channel + "-known"
					server.deliver(from(pairedOn[server.ID], channel, "@"+last))
					server.reply(last)
				}
			}
			for _, req := range r.model.Requests() {
				checkPrivacy(t, flat(req), referred)
			}
		})
	}
}

var (
	privateChannels = []string{"dm1", "dm2", "general", "random"}
	pairedOn        = map[string]string{"chat": "u1", "other": "u2"}
)

// talkAtRandom sends messages, quotes, threads, edits and events of no channel. It returns the places and ids of the
// messages that a paired author has quoted, or written under.
func talkAtRandom(random *rand.Rand, servers []*fake) map[string]bool {
	referred, authors := map[string]bool{}, map[string]string{}
	for n := 1; n <= 150; n++ {
		server, channel := servers[random.IntN(2)], privateChannels[random.IntN(4)]
		place, author := server.ID+"-"+channel, fmt.Sprint("u", 1+random.IntN(2))
		id, earlier := fmt.Sprint(random.IntN(12)), fmt.Sprint(random.IntN(12)) // every channel has the same ids
		owner, exists := authors[place+id]
		if exists {
			author = owner
		}
		known := author == pairedOn[server.ID]
		word := fmt.Sprintf("w%d-%s-%s", n, place, map[bool]string{true: "known", false: "stranger"}[known])
		m := with(from(author, channel, []string{"", "@"}[random.IntN(2)]+word), "messageId", id)
		switch kind := random.IntN(8); {
		case kind == 0:
			server.accepted("push/event", pushOf(fmt.Sprint("beat-", n), fmt.Sprintf("w%d-trunk-known", n)))
			continue
		case exists && kind < 4:
			server.accepted("push/event", pushOf("edit_"+id, "[message edited] "+word, "origin", object{"mcplChannelId": channel}))
			continue
		case exists:
			m = edited(channel, id, word, "chat:mention")
		case kind < 3:
			m["metadata"], referred[place+earlier] = object{"replyTo": earlier}, referred[place+earlier] || known
		case kind < 5:
			m["threadId"], referred[place+earlier] = earlier, referred[place+earlier] || known
		}
		authors[place+id] = author
		server.deliver(m)
	}
	return referred
}

func checkPrivacy(t *testing.T, request string, referred map[string]bool) {
	t.Helper()
	frames := framedText.FindAllStringSubmatch(request, -1)
	at := placeOf.FindStringSubmatch(frames[len(frames)-1][1])
	place := "trunk"
	if at[2] != "" {
		place = at[1] + "-" + at[2]
	}
	for _, word := range privateWord.FindAllStringSubmatch(request, -1) {
		if word[1] != place {
			t.Fatalf("%s reached a request on %s", word[0], place)
		}
	}
	for _, frame := range frames {
		_, id, _ := strings.Cut(frame[1], ` id="`)
		id, _, _ = strings.Cut(id, `"`)
		if strings.Contains(frame[1], `stranger="true"`) && strings.Contains(frame[1], `quoted="true"`) && referred[place+id] {
			request = strings.Replace(request, frame[0], "", 1)
		}
	}
	if strings.Contains(request, "-stranger") {
		t.Fatalf("a stranger's words are in %s", request)
	}
}
