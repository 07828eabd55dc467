package kittest

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/internal/inert"
	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

// A scene is a server that is listening in a fresh world.
type scene struct {
	*Host
	world World
	lacks Lacks
	group string
	first string // a message in the group
}

// Run runs the suite. Each of its tests has a world of its own.
func Run(t *testing.T, def kit.Definition, lacks Lacks, newWorld func(*testing.T) World) {
	for name, test := range map[string]func(scene){
		"direct messages and mentions are addressed, and chatter is not": scene.addressing,
		"a thread is answered in that thread":                            scene.threads,
		"a reply to the bot names what it quotes":                        scene.quotes,
		"edits and deletions are versions of their message":              scene.changes,
		"pictures and files come in":                                     scene.files,
		"typing and reactions show":                                      scene.gestures,
		"what was said during downtime is caught up on":                  scene.downtime,
		"another machine goes on from the cursors that the host keeps":   scene.failover,
		"what the host did not accept comes again":                       scene.unaccepted,
		"Markdown becomes the platform's own, and pings nobody":          scene.markup,
		"the arguments of a call that needs approval are shown exactly":  scene.arguments,
		"a long post is split, and its code stays code":                  scene.longPost,
		"a rate limit is waited out, and a post is sent once":            scene.limits,
		"a missing permission and a bad token are named":                 scene.refusals,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			world := newWorld(t)
			s := scene{Host: Start(t, def, world.Env()), world: world, lacks: lacks, group: world.Channel(false)}
			// What is said before a first start is history, so the person says hello until the bot is there to hear it.
			s.Until("the bot to listen", func() bool {
				world.Say(Said{Text: "hello"})
				time.Sleep(200 * time.Millisecond)
				return len(s.All()) > 0
			})
			s.first = s.say(Said{Text: "the first"}).ID
			test(s)
		})
	}
}

func (s scene) say(said Said) Heard {
	s.t.Helper()
	id := s.world.Say(said)
	heard := s.Await(said.Text)
	s.expect(heard.ID == id, "message %s came as %s", id, heard.ID)
	return heard
}

func (s scene) expect(holds bool, format string, args ...any) {
	s.t.Helper()
	if !holds {
		s.t.Errorf(format, args...)
	}
}

// post returns the id of a post in the group, and how it looks.
func (s scene) post(markdown string) (string, Seen) {
	s.t.Helper()
	r := s.Publish("", s.group, "", markdown)
	posts := s.world.Posts()
	if !r.Delivered || r.MessageID == "" || len(posts) == 0 {
		s.t.Fatalf("the receipt is %+v, with %d posts", r, len(posts))
	}
	return r.MessageID, posts[len(posts)-1]
}

func (s scene) addressing() {
	direct := s.say(Said{Direct: true, Text: "in private: 1 < 2 & 3"})
	s.expect(tag.Any(direct.Tags, "chat:dm") && direct.ChannelID == s.world.Channel(true), "a direct message is %+v", direct)
	s.expect(direct.AuthorID == s.world.Person() && direct.AuthorName != "", "its author is %q, %q", direct.AuthorID, direct.AuthorName)
	s.expect(time.Since(direct.Time).Abs() < time.Hour, "its time is %s", direct.Time)
	mention := s.say(Said{Mention: true, Text: "for you"})
	s.expect(tag.Any(mention.Tags, tag.Mention) && mention.ChannelID == s.group, "a mention is %+v", mention)
	s.post("the bot's own")
	chatter := s.say(Said{Text: "for the others"})
	s.expect(tag.Any(chatter.Tags, tag.Ambient) && !tag.Any(chatter.Tags, tag.Addressed), "chatter has the tags %v", chatter.Tags)

	s.Call("channels/close", Object("channelId", s.group))
	s.world.Say(Said{Text: "while closed"})
	s.say(Said{Mention: true, Text: "still heard"})
	for _, m := range s.All() {
		s.expect(m.Text != "while closed" && !strings.Contains(m.Text, "the bot's own"), "%q was delivered", m.Text)
		s.expect(m.ID != mention.ID || m.EventID == mention.EventID, "the mention came twice")
	}
}

func (s scene) threads() {
	channel, thread := s.world.Thread(s.first)
	said := Said{Thread: thread, Mention: true, Text: "in a thread"}
	if thread == "" {
		said.Thread = channel
	}
	heard := s.say(said)
	s.expect(heard.ChannelID == channel && heard.Thread == thread, "it came in %q, thread %q", heard.ChannelID, heard.Thread)
	r, posts := s.Publish("", channel, thread, "answered"), s.world.Posts()
	s.expect(r.Delivered && r.Echoed && r.Thread == thread, "the receipt is %+v", r)
	s.expect(len(posts) == 1 && posts[0].Channel == channel && posts[0].Thread == thread, "the posts are %+v", posts)
	_, root := s.post("in the channel")
	s.expect(root.Channel == s.group && root.Thread == "", "a post for the channel is %+v", root)
}

func (s scene) quotes() {
	if s.lacks.Quotes {
		s.t.Skip("the platform has no quoted replies")
	}
	id, _ := s.post("quote me")
	toBot, toPerson := s.say(Said{ReplyTo: id, Text: "to the bot"}), s.say(Said{ReplyTo: s.first, Text: "to myself"})
	s.expect(tag.Any(toBot.Tags, tag.Reply) && gjson.GetBytes(toBot.Metadata, "replyTo").Str == id, "a reply to the bot is %+v", toBot)
	s.expect(!tag.Any(toPerson.Tags, tag.Addressed) && gjson.GetBytes(toPerson.Metadata, "replyTo").Str == s.first, "another is %+v", toPerson)
}

func (s scene) changes() {
	first := s.say(Said{Direct: true, Text: "version one"})
	for _, text := range []string{"version two", "version three"} {
		s.world.Edit(first.ID, text)
		edit := s.Await(text)
		s.expect(edit.ID == first.ID && edit.AuthorID == first.AuthorID && edit.Coalesce.Key == first.Coalesce.Key &&
			tag.Any(edit.Tags, tag.Edited) && !edit.Coalesce.Initial, "an edit is %+v", edit)
	}
	if !s.lacks.Deletions {
		s.world.Delete(first.ID)
		gone := s.Await("[message deleted]")
		s.expect(gone.ID == first.ID && gone.ChannelID == first.ChannelID && gone.Coalesce.Key == first.Coalesce.Key &&
			gone.Coalesce.Retract, "a deletion is %+v", gone)
	}
}

func (s scene) files() {
	var picture bytes.Buffer
	s.expect(png.Encode(&picture, image.NewGray(image.Rect(0, 0, 2, 2))) == nil, "the picture was not made")
	last := func(said Said) content.Block {
		blocks := s.say(said).Content
		return blocks[len(blocks)-1]
	}
	b := last(Said{Direct: true, Text: "a picture", File: &Attachment{"dot.png", "image/png", picture.Bytes()}})
	s.expect(b.Type == content.TypeImage && bytes.Equal(b.Data, picture.Bytes()), "a picture came as %+v", b)
	b = last(Said{Direct: true, Text: "some notes", File: &Attachment{"notes.txt", "text/plain", []byte("buy milk")}})
	s.expect(b.Name == "notes.txt" && b.Text == "buy milk", "a file came as %+v", b)
	b = last(Said{Direct: true, Text: "a large one", File: &Attachment{"large.bin", "application/zip", make([]byte, 10<<20+1)}})
	s.expect(strings.Contains(b.Text, "large.bin") && strings.Contains(b.Text, "10 MiB"), "a large file came as %.200q", b.Text)
}

func (s scene) gestures() {
	if s.Call("channels/typing", Object("channelId", s.group)); !s.lacks.Typing {
		s.Until("typing", func() bool { return s.world.Typed(s.group) })
	}
	react := func(tool, channel, emoji string) gjson.Result {
		return s.Call("tools/call", fmt.Sprintf(`{"name": %q, "arguments": %s}`, tool,
			Object("channelId", channel, "messageId", s.first, "emoji", emoji)))
	}
	for _, emoji := range []string{"👍", "💤"} {
		for i, tool := range []string{"add_reaction", "add_reaction", "remove_reaction", "remove_reaction"} {
			result, shown := react(tool, s.group, emoji), s.world.Reactions(s.first)
			s.expect(!result.Get("isError").Bool() && len(shown) == 1-i/2, "%s of %s gave %s, and left %q", tool, emoji, result, shown)
		}
	}
	s.expect(react("add_reaction", "elsewhere", "👍").Get("isError").Bool(), "a channel that is not registered was taken")
}

func (s scene) downtime() {
	s.Stop()
	var want, got []string
	for n := range 130 {
		want = append(want, s.world.Say(Said{Mention: true, Text: fmt.Sprintf("missed %d.", n)}))
	}
	s.world.Say(Said{Direct: true, Text: "and in private"})
	s.Start()
	s.Await("missed 129.")
	s.Await("and in private")
	for _, m := range s.All() {
		if strings.Contains(m.Text, "missed") && tag.Any(m.Tags, tag.Mention) {
			got = append(got, m.ID)
		}
	}
	s.expect(slices.Equal(got, want), "caught up on %v, want %v", got, want)
}

func (s scene) failover() {
	s.Stop()
	s.cursors = map[string]string{}
	first, second := s.state, s.state+"-elsewhere"
	for round, state := range []string{first, second, first} {
		missed, private := fmt.Sprintf("missed %d.", round), fmt.Sprintf("private %d.", round)
		s.world.Say(Said{Mention: true, Text: missed})
		s.world.Say(Said{Direct: true, Text: private})
		s.state = state
		s.Start()
		s.Await(missed)
		s.Await(private)
		s.Stop()
	}
}

func (s scene) unaccepted() {
	s.SetBusy(true)
	s.world.Say(Said{Mention: true, Text: "not yet stored"})
	s.Until("a second try", func() bool { return s.SetBusy(true) >= 2 })
	s.Stop()
	s.SetBusy(false)
	s.Start()
	s.Await("not yet stored")
}

func (s scene) markup() {
	_, seen := s.post("# Plan\n\n😀 This is **vital**: 1 < 2 & a_b_c, `x<y`.\n\n- one\n- [two](https://example.com/?a=1&b=2)\n\n" +
		"| left | right |\n| --- | --- |\n| cell | other |\n\n<b>raw</b>")
	s.expect(slices.Contains(seen.Bold, "vital") && slices.Contains(seen.Code, "x<y"), "bold is %q and code is %q", seen.Bold, seen.Code)
	for _, text := range []string{"Plan", "This is vital: 1 < 2 & a_b_c, x<y.", "one", "two", "cell", "other", "<b>raw</b>"} {
		s.expect(strings.Contains(seen.Text, text), "%q is not in %q", text, seen.Text)
	}
	_, seen = s.post("| does | how |\n|-|-|\n| count | ls | wc |\n\n[Error]: timeout")
	s.expect(strings.Contains(seen.Text, "wc") && strings.Contains(seen.Text, "[Error]: timeout"), "words are missing from %q", seen.Text)
	_, seen = s.post("@everyone @here @room @channel <!channel> <!here|here> <!everyone> <!subteam^S1> <@&1> [x](<!channel>)")
	s.expect(!seen.PingsAll, "%q pings everyone", seen.Text)
}

func (s scene) arguments() {
	shown := inert.JSON([]byte(`{"a": "**x** _y_ ~z~ \\n \\\\ [a](https://b.c) <@U1> &amp; @room a|b  two", "b": "` + "```" + `\\n# h"}`))
	_, seen := s.post("Call " + inert.Name("a__b__c*") + ":\n```json\n" + shown + "\n```\nAnswer `approve A`.")
	s.expect(slices.Contains(seen.Code, "a__b__c*") && strings.Contains(strings.Join(seen.Code, ""), shown), "%s is shown as %q", shown, seen.Code)

	// One line that is longer than a post is cut, and each part of it is still code.
	const bait = `\n~~~ **x** a@b @room ` + "```" + ` `
	before := len(s.world.Posts())
	shown = inert.JSON([]byte(`{"a": "` + strings.Repeat(bait, s.def.PostLimit/len(bait)) + `"}`))
	s.post("Call it:\n```json\n" + shown + "\n```\nAnswer.")
	var code []string
	for _, part := range s.world.Posts()[before:] {
		code = append(code, part.Code...)
		s.expect(!part.PingsAll, "%.80q pings everyone", part.Text)
	}
	whole := strings.Join(strings.Fields(strings.Join(code, "")), "")
	s.expect(whole == strings.Join(strings.Fields(shown), ""), "%d bytes of arguments are shown as %d of code", len(shown), len(whole))
}

func (s scene) longPost() {
	lines := s.def.PostLimit/20 + 1
	s.post("```go\n" + strings.Repeat("x := 1 < 2 // 😀😀😀😀😀😀\n", lines) + "```")
	posts, inCode := s.world.Posts(), 0
	for _, p := range posts {
		inCode += strings.Count(strings.Join(p.Code, "\n"), "x := 1 < 2 // 😀😀😀😀😀😀")
	}
	s.expect(len(posts) > 1 && inCode == lines, "%d of %d lines are code, in %d posts", inCode, lines, len(posts))
	for i := 1; i < len(posts); i++ {
		s.expect(posts[i].At.Sub(posts[i-1].At) >= s.def.PostGap, "part %d came too soon", i)
	}
}

func (s scene) limits() {
	s.world.Limit(time.Second)
	began := time.Now()
	first := s.Publish("p-1", s.group, "", "once")
	s.Stop()
	s.Start()
	again, posts := s.Publish("p-1", s.group, "", "once"), s.world.Posts()
	s.expect(first.Delivered && again == first, "the receipts are %+v and %+v", first, again)
	s.expect(len(posts) == 1 && posts[0].At.Sub(began) >= time.Second, "the posts are %+v", posts)
}

func (s scene) refusals() {
	s.world.Forbid()
	r := s.Publish("", s.group, "", "may I?")
	s.expect(!r.Delivered && !r.Partial && r.Reason != "" && strings.Contains(s.Log(), r.Reason), "the receipt is %+v, and the log %q", r, s.Log())
	for _, v := range s.def.Variables {
		for _, bad := range []string{"", s.env[v.Name] + "0"} {
			if env := maps.Clone(s.env); v.Secret || bad == "" {
				env[v.Name] = bad
				_, err := s.def.Connect(s.t.Context(), func(name string) string { return env[name] })
				s.expect(err != nil && strings.Contains(err.Error(), v.Name) && !strings.Contains(err.Error(), s.env[v.Name]),
					"with %s=%q the error is %v", v.Name, bad, err)
			}
		}
	}
}
