package protocol

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestUnreadVersionIsReplacedByEitherLaneAndAReadOneStays(t *testing.T) {
	h := newHost(t)
	h.Start()
	h.occupy("dm1")
	expect(t, []string{h.incoming("dm1", "v-one", "initial"), h.push("dm1", "v-two"), h.incoming("dm1", "v-three")}, "first", "replaced", "replaced")
	h.release()
	h.Reply("dm1", "v-three")
	expect(t, []string{h.push("dm1", "v-four"), h.incoming("dm2", "elsewhere")}, "appended", "appended")
	once(t, h.flush("dm1"), "\\nv-three", "\\nv-four")
	h.neverSeen("v-one", "v-two")
	replies := h.Replies("dm1")
	replies[2], _, _ = strings.Cut(replies[2], " !")
	expect(t, replies, "re: @wait", "re: v-three", "re: v-four, @flush") // the edit of what was answered woke no one
}

func TestRetractionLeavesANoticeOnlyWhereAVersionMayHaveBeenSeen(t *testing.T) {
	h := newHost(t)
	h.Start()
	h.incoming("dm2", "read-original", "initial")
	h.Reply("dm2", "read-original")
	h.Do("quiesce")
	expect(t, []string{
		h.incoming("dm1", "unread-original", "initial"), h.push("dm1", "unneeded-notice", "retract"),
		h.push("dm2", "unread-edit"), h.push("dm2", "needed-notice", "retract"),
		h.push("general", "", "retract"),
	}, "first", "retracted", "appended", "noted", "consumed")
	h.Do("resume")
	once(t, h.flush("dm2"), "\\nread-original", "\\nneeded-notice")
	h.flush("dm1")
	h.neverSeen("unread-original", "unneeded-notice", "unread-edit")
	expect(t, []string{strings.Join(h.Replies("dm1"), "|")}, "re: @flush !dm1")
}

func TestReplacementFollowsThePolicyButReachesNoWiderAudience(t *testing.T) {
	h := newHost(t)
	h.Start()
	h.flush("general")
	expect(t, []string{h.incoming("general", "quiet-draft", "initial"), h.push("general", "@now-a-mention")}, "first", "replaced")
	h.Reply("general", "@now-a-mention")

	expect(t, []string{h.incoming("random", "unheard", "initial")}, "first")
	h.flush("random") // which starts a conversation that the first version did not reach
	expect(t, []string{h.push("random", "widened")}, "replaced")
	h.Say("random", "@later")
	h.Reply("random", "@later")
	h.neverSeen("quiet-draft", "unheard", "widened")

	h.push("random", "@its-first-mention")
	h.Reply("random", "@its-first-mention")
}

func TestWakeWhoseOnlyCauseWasReplacedByAQuietVersionTakesNoTurn(t *testing.T) {
	h := newHost(t)
	h.Start()
	h.occupy("general")
	h.incoming("general", "@urgent", "initial")
	h.push("general", "never-mind")
	h.release()
	h.Reply("general", "@wait")
	once(t, h.flush("general"), "\\nnever-mind")
	h.neverSeen("@urgent")
	if replies := h.Replies("general"); len(replies) != 2 {
		t.Errorf("the replies were %q", replies)
	}
}

func TestRetryGetsItsFirstOutcomeAcrossAKill(t *testing.T) {
	h := newHost(t)
	h.Start()
	h.occupy("dm1")
	send := func() []string { return []string{h.incoming("dm1", "v-one", "initial"), h.push("dm1", "v-two")} }
	expect(t, send(), "first", "replaced")
	h.Kill()
	h.Start()
	expect(t, send(), "first", "replaced")
	expect(t, []string{h.push("dm1", "v-three")}, "replaced") // it is still replaceable
	h.release()
	h.Reply("dm1", "v-three")
	h.Stop()
	h.Start()
	expect(t, send(), "first", "replaced")
	once(t, h.flush("dm1"), "\\nv-three")
	h.neverSeen("v-one", "v-two")
}

func TestDeferredNoticesAreRenderedOnceIntoHistory(t *testing.T) {
	h := newHost(t)
	h.renderIDs()
	h.Start()
	h.occupy("dm1")
	expect(t, []string{h.push("dm1", "plain", "initial"), h.push("dm1", "n1", "deferred"), h.push("dm1", "n2", "deferred")}, "first", "replaced", "replaced")
	h.Kill()
	h.Start()
	h.release()
	h.Reply("dm1", `rendered ["n1","n2"]`)
	expect(t, []string{h.push("dm1", "n3", "deferred")}, "first")
	h.Reply("dm1", `rendered ["n3"]`)
	once(t, h.flush("dm1"), `\nrendered [\"n1\",\"n2\"]`, `\nrendered [\"n3\"]`)
	h.neverSeen("data of", `\nplain`, `\nn1`, `\nn2`)

	renders := h.Received("push/render")
	expect(t, []string{renders[0].Get("[featureSet,channelId,key,eventId,notices.#.data,dropped]").Raw}, `["chat","dm1","k","n2",["data of n1","data of n2"],0]`)
	if len(renders) != 2 {
		t.Errorf("%d renders", len(renders))
	}
}

func TestFailedRenderShowsTheFallbackAndAnEmptyOneTakesNoTurn(t *testing.T) {
	h := newHost(t)
	h.Handle("push/render", func(p gjson.Result) (object, error) {
		if p.Get("eventId").Str == "nothing-happened" {
			return object{"content": []object{}}, nil
		}
		return nil, errors.New("the document is gone")
	})
	h.Start()
	h.push("", "the-fallback", "deferred")
	h.awaitModel("the-fallback")
	h.push("dm1", "nothing-happened", "deferred")
	harness.Await(t, "the second render", func() bool { return len(h.Received("push/render")) == 2 })
	h.flush("dm1")
	h.neverSeen("nothing-happened")
	expect(t, h.Replies("dm1"), "re: @flush !dm1")
}

func TestWhatArrivesDuringARenderCancelsItOrOpensTheNextBatch(t *testing.T) {
	h := newHost(t)
	h.Start()
	during := func(channel string, send func() string) (outcome string) {
		first, asked := "@first on "+channel, len(h.Received("push/render"))
		sent := make(chan struct{})
		h.HandleSlowly("push/render", func(p gjson.Result) (object, error) {
			<-sent
			return object{"content": harness.Text("result of " + p.Get("eventId").Str)}, nil
		})
		h.push(channel, first, "deferred", "initial")
		harness.Await(t, "the render", func() bool { return len(h.Received("push/render")) > asked })
		defer close(sent)
		return send()
	}
	expect(t, []string{
		during("dm1", func() string { return h.push("dm1", "withdrawn", "retract") }),
		during("dm2", func() string { return h.push("dm2", "snapshot") }),
		during("general", func() string { return h.push("general", "@second", "deferred") }),
	}, "retracted", "replaced", "first")
	h.Reply("dm2", "re: snapshot")
	h.Reply("general", "result of @second")
	once(t, h.flush("general"), "\\nresult of @first on general", "\\nresult of @second")
	h.flush("dm1")
	h.neverSeen("first on dm", "withdrawn")
}

func TestBatchWhoseAuthorityHasLapsedIsDroppedUnrendered(t *testing.T) {
	h := newHost(t)
	h.renderIDs()
	h.Start()
	h.occupy("dm1")
	h.push("dm1", "lapsed", "deferred")
	h.Set("servers.chat.deny", []string{"pushEvents"})
	h.Save()
	h.Do("reload")
	h.release()
	h.flush("dm1")
	h.neverSeen("lapsed")
	if renders := h.Received("push/render"); len(renders) > 0 {
		t.Errorf("it was rendered: %s", renders)
	}
}

func TestReplacementsCannotPutOffAWakeForEver(t *testing.T) {
	h := newHost(t)
	h.Set("gate.rules", []object{{"name": "let it settle", "match": object{"tags_any": []string{"chat:dm"}}, "action": "debounce", "quiet": "1s", "max_wait": "1500ms"}})
	h.Start()
	ctx, cancel := context.WithCancel(t.Context())
	var storm sync.WaitGroup
	defer storm.Wait()
	defer cancel()
	for sender := range 8 { // so that the next version is always waiting
		storm.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				h.push("dm1", fmt.Sprint("reading ", sender, ".", n))
			}
		})
	}
	h.Reply("dm1", "reading")
	once(t, h.Replies("dm1")[0], "reading")
}
