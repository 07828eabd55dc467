//go:build unix

package test

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func alive(pid int) bool { return syscall.Kill(pid, 0) == nil }

func TestReloadTouchesOnlyWhatChangedAndSaysSo(t *testing.T) {
	h := newHost(t)
	changed, removed := h.AddServer("changed"), h.AddServer("removed")
	h.Start()
	changed.Ready(1)
	removed.Ready(1)
	h.Set("servers.changed.env.MODE", "new")
	h.Set("servers.removed", nil)
	added := h.AddServer("added")
	h.Save()

	result := h.JSON("reload")
	if alive(changed.PIDs()[0]) || alive(removed.PIDs()[0]) {
		t.Error("reload returned before the old processes had ended")
	}
	equal(t, result.Get("[changed,added,removed]|@ugly").Raw, `[["servers.changed"],["servers.added"],["servers.removed"]]`)
	holds(t, result.Get("kept").Raw, "servers.chat")
	added.Ready(1)
	equal(t, len(h.Chat.PIDs()), 1)

	h.Do("reconnect", "chat")
	equal(t, alive(h.Chat.PIDs()[0]), false)
	h.Chat.Ready(2)
	holds(t, h.Refuse("reconnect", "removed"), "removed")
}

func TestABrokenConfigurationChangesNothingAndLeavesTheHostInReach(t *testing.T) {
	h := newHost(t)
	h.Start()
	h.Write("ganglion.toml", read(t, filepath.Join(h.Dir, "ganglion.toml"))+"\n[servers.oops\n")
	holds(t, h.Refuse("reload"), "nothing was reloaded", "ganglion.toml:")
	harness.Must(t, h.Process.Signal(syscall.SIGHUP))
	h.AwaitLog("the reload failed")
	h.Chat.Say("dm1", "still there?")
	h.Chat.Reply("dm1", "re: still there?")

	added := h.AddServer("added")
	h.Save()
	harness.Must(t, h.Process.Signal(syscall.SIGHUP))
	added.Ready(1)
}

func TestWatchLoadsARebuiltPolicyAndAnEditedConfiguration(t *testing.T) {
	h := newHost(t)
	wasm, _ := builtin.Policy()
	h.Set("policy.wasm", h.Write("mine/guest.wasm", string(wasm)))
	h.Start("--watch")
	first := h.JSON("status").Get("policy.hash").Str
	h.Write("mine/guest.wasm", "half writ")
	h.AwaitLog("the reload failed")
	h.Write("mine/guest.wasm", string(wasm)+"\x00\x02\x01a") // with a custom section, it is another build
	harness.Await(t, "the new build", func() bool { return h.JSON("status").Get("policy.hash").Str != first })

	added := h.AddServer("added")
	h.Save()
	added.Ready(1)
	equal(t, len(h.Chat.PIDs()), 1)
}

func TestAStopCutsARunningTurnShortAndTheNextStartFinishesIt(t *testing.T) {
	h := newHost(t)
	h.Model.Script(func(r harness.Request) harness.Answer {
		<-r.Done
		return harness.Answer{}
	})
	h.Start()
	h.Chat.Say("dm1", "take your time")
	harness.Await(t, "the turn", func() bool { return len(h.Model.Saw("take your time")) > 0 })
	harness.Must(t, h.Process.Signal(syscall.SIGINT))
	equal(t, []any{h.Process.Wait(), alive(h.Chat.PIDs()[0])}, []any{0, false})
	h.Model.Script(harness.Acknowledge)
	h.Start()
	h.Chat.Reply("dm1", "re: take your time")
}

func TestQuiesceOutlastsARestartAndResumeAnswersWhatWaited(t *testing.T) {
	h := newHost(t)
	h.Start()
	h.Do("quiesce")
	id := h.Chat.Say("dm1", "while quiesced")
	h.Stop()
	h.Start()
	equal(t, h.JSON("status").Get("[state,backlog]").Raw, `["quiesced",1]`)
	holds(t, h.Do("explain", id), "pending")
	h.Do("resume")
	h.Chat.Reply("dm1", "re: while quiesced")
}

func TestWhatIsParkedCanBeListedDiscardedAndRetried(t *testing.T) {
	h := newHost(t)
	h.Chat.Handle("channels/publish", func(gjson.Result) (object, error) { return nil, errors.New("missing permission") })
	h.Start()
	settled(t, h, h.Chat.Say("dm1", "unwanted"), "parked")
	kept := h.Chat.Say("dm2", "wanted")
	settled(t, h, kept, "parked")
	equal(t, h.JSON("status").Get("parked").Int(), int64(2))
	holds(t, h.Do("parked"), "chat/dm1", "missing permission", "chat/dm2", kept)

	holds(t, h.Refuse("parked", "discard", "999"), "999")
	h.Do("parked", "discard", h.JSON("parked").Get("0.id").String())
	h.Chat.Handle("channels/publish", harness.Always(object{"delivered": true}))
	holds(t, h.Do("retry"), "1 item")
	settled(t, h, kept, "replied")
	equal(t, h.JSON("parked").Get("#").Int(), int64(0))
}

func TestSendIsRoutedLikeAnyMessageAndAbortEndsItsTurn(t *testing.T) {
	h := newHost(t)
	h.Model.Script(func(r harness.Request) harness.Answer {
		if strings.Join(r.Heard(), "") == "think for ever" {
			<-r.Done
		}
		return harness.Acknowledge(r)
	})
	h.Start()
	equal(t, h.Do("send", "--wait", "chat/general", "good", "morning"), "re: good morning\n")
	equal(t, h.Chat.Replies("general"), []string{"re: good morning"})
	equal(t, h.JSON("send", "--wait", "--ambient", "chat/random", "hm").Get("outcome").Str, "unrouted")
	holds(t, h.Refuse("send", "chta/general", "hi"), "chta")

	id := strings.TrimSpace(h.Do("send", "chat/dm1", "think for ever"))
	harness.Await(t, "the turn", func() bool { return len(h.Model.Saw("think for ever")) > 0 })
	holds(t, h.Refuse("quiesce", "--timeout", "200ms"), "did not finish within 200ms")
	h.Do("abort", h.JSON("conversations", "chat/dm1").Get("0.id").String())
	h.Do("quiesce")
	h.Do("resume")
	await(t, h, "0.deliveries.0.turn.outcome", "aborted", "explain", id)
	holds(t, h.Refuse("abort", "999"), "999")
}

func TestSendSaysWhatItsWaitIsFor(t *testing.T) {
	h := newHost(t)
	h.Set("servers.broken", object{"command": "no-such-program"})
	h.Start()
	await(t, h, "0.state", "retrying", "servers", "broken")
	holds(t, h.Refuse("send", "--wait", "--timeout", "1s", "broken/general", "hi"), "broken is not connected", "no-such-program")
	h.Do("quiesce")
	holds(t, h.Refuse("send", "--wait", "--timeout", "1s", "chat/general", "hi"), "ganglion resume")
}

func TestRollbackIsSentOnlyOnCommand(t *testing.T) {
	h := newHost(t)
	h.Chat.Handle("tools/list", harness.Always(object{"tools": []object{{"name": "post", "inputSchema": object{"type": "object"}}}}))
	h.Chat.Handle("tools/call", harness.Always(object{
		"content": harness.Text("posted"), "state": object{"featureSet": "chat", "checkpoint": "chk_1"},
	}))
	h.Chat.Handle("state/rollback", harness.Always(object{"success": true, "checkpoint": "chk_1"}))
	h.Model.Script(func(r harness.Request) harness.Answer {
		if r.Results() == nil {
			return harness.Answer{Tool: "chat--post"}
		}
		return harness.Acknowledge(r)
	})
	h.Start()
	h.Chat.Say("dm1", "post it")
	h.Chat.Reply("dm1", "re: posted")
	holds(t, h.Do("rollback", "chat"), "chat", "chk_1", "current")
	equal(t, len(h.Chat.Received("state/rollback")), 0)
	h.Do("rollback", "chat", "chat", "chk_1")
	equal(t, h.Chat.Received("state/rollback")[0].Get("checkpoint").Str, "chk_1")
}

func TestADataDirectoryIsPrivateAndHasOneHostHoweverLongItsPath(t *testing.T) {
	h := newHost(t)
	dir := filepath.Join(h.Dir, strings.Repeat("long ", 40), strings.Repeat("é", 100))
	h.Set("data_dir", dir)
	h.Start()
	holds(t, h.Refuse("run"), "is using it")
	equal(t, h.JSON("status").Get("servers.0.pid").Int(), int64(h.Chat.PIDs()[0]))
	equal(t, len(h.Chat.PIDs()), 1)
	harness.Must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %s", entry.Name(), info.Mode())
		}
		return err
	}))

	h.Kill()
	for _, command := range []string{"status", "reload", "quiesce", "resume", "retry", "tail"} {
		holds(t, h.Refuse(command), "no host is running")
	}
	h.Start()
	equal(t, h.JSON("status").Get("state").Str, "running")
}
