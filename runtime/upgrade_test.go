package runtime_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
)

// upgrading returns a rig on a store that the first release wrote.
func upgrading(t *testing.T) *rig {
	r := newRig(t)
	packed, err := os.Open("internal/store/testdata/release1.db.gz")
	must(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	must(t, err)
	data, err := io.ReadAll(unpacked)
	must(t, err)
	must(t, os.WriteFile(filepath.Join(r.config.Dir, "ganglion.db"), data, 0o600))
	if r.config.Cluster != nil {
		must(t, runtime.Import(background, r.config.Cluster, filepath.Join(r.config.Dir, "ganglion.db")))
	}
	r.agent.Name = "assistant"
	r.policy(`{"idle_ttl":"876000h"}`)
	return r
}

func TestUpgradePairsThoseWhoHadAReplyAndSaysSoOnce(t *testing.T) {
	r := upgrading(t)
	core, logs := observer.New(zap.WarnLevel)
	r.config.Logger, r.config.People = zap.New(core), runtime.People{}
	r.start().restart()
	told := logs.FilterMessageSnippet("ganglion pair").All()
	equal(t, len(told), 1)
	holds(t, fmt.Sprint(told[0].ContextMap()["people"]), "chat/u1")
	for _, who := range r.people() {
		equal(t, who.Paired && !who.Admin, true)
	}
}

func TestTurnsThatTheReleaseLeftRunningAreFinished(t *testing.T) {
	r := upgrading(t)
	var ran tape[string]
	for _, name := range []string{"quick", "slow"} {
		r.tool(name, func(context.Context) (string, error) { ran.add(name); return "again", nil })
	}
	r.start()

	reply := func(n int, channel string) string {
		return r.replies.await(t, n, func(reply runtime.Reply) bool { return reply.Channel == channel }).Text
	}
	holds(t, reply(1, "cut"), "quick result", conversation.OutcomeUnknown, "behind the cut turn")
	holds(t, reply(1, "waiting"), "outage")
	holds(t, reply(1, "unanswered"), "think hard")
	holds(t, reply(1, "queued"), "hello queued")
	same(t, []string{reply(1, "stuck"), reply(2, "stuck")}, "re: hello stuck", "re: second stuck")
	same(t, ran.all())

	var found tape[string]
	r.Local("gone", func(_ context.Context, reply runtime.Reply) error { found.add(reply.Text); return nil })
	equal(t, found.nth(t, 1), "re: hello orphan")

	r.say("fork", "still there?")
	for _, req := range r.model.Requests() {
		if text := flat(req); strings.Contains(text, "still there?") {
			holds(t, text, "TRUNK-SUMMARY", "TRUNK-RECENT", "hello fork", "!TRUNK-OLD", "!TRUNK-LATER")
		}
	}
	r.checkRequests()
}
