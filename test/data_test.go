package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestABackupOfARunningHostCanBeRestored(t *testing.T) {
	h := newHost(t)
	h.Start()
	settled(t, h, h.Chat.Say("dm1", "before the backup"), "replied")
	h.Do("backup", "copy.db")
	holds(t, h.Refuse("backup", "copy.db"), "copy.db")
	settled(t, h, h.Chat.Say("dm1", "after the backup"), "replied")
	h.Stop()

	h.Write("restored/ganglion.db", read(t, filepath.Join(h.Dir, "copy.db")))
	h.Set("data_dir", "restored")
	h.Start()
	h.Chat.Say("dm1", "after the restore")
	h.Chat.Reply("dm1", "re: after the restore")
	holds(t, h.Model.Saw("after the restore")[0].Raw, "before the backup")
	lacks(t, h.Model.Saw("after the restore")[0].Raw, "after the backup")
}

func TestForgetLeavesNoTraceOnDiskWithOrWithoutAHost(t *testing.T) {
	h := newHost(t)
	h.Start()
	for channel, text := range map[string]string{"dm1": "my diagnosis", "dm2": "my salary", "general": "@assistant the menu"} {
		settled(t, h, h.Chat.Say(channel, text), "replied")
	}
	stored := func() (found []string) {
		files, _ := filepath.Glob(filepath.Join(h.Dir, "data", "ganglion.db*"))
		var all string
		for _, file := range files {
			all += read(t, file)
		}
		for _, word := range []string{"diagnosis", "salary", "menu"} {
			if strings.Contains(all, word) {
				found = append(found, word)
			}
		}
		return found
	}
	h.Do("forget", "chat/dm1")
	equal(t, stored(), []string{"salary", "menu"})
	h.Stop()
	h.Do("forget", h.JSON("conversations", "chat/dm2").Get("0.id").String())
	equal(t, stored(), []string{"menu"})
	holds(t, h.Refuse("forget", "chat/nowhere"), "nowhere")
}

func TestADamagedStoreIsNamedAndLeftAlone(t *testing.T) {
	h := newHost(t)
	h.Save()
	holds(t, h.Refuse("conversations"), "data")
	if _, err := os.Stat(filepath.Join(h.Dir, "data")); err == nil {
		t.Error("a command that reads made a data directory")
	}
	damage := strings.Repeat("not a database ", 1000)
	file := h.Write("data/ganglion.db", damage)
	for _, command := range []string{"run", "conversations"} {
		holds(t, h.Refuse(command), "ganglion.db", "damaged")
	}
	equal(t, read(t, file) == damage, true)
}

func TestReplayShowsWhatACandidateWouldChange(t *testing.T) {
	h := newHost(t)
	h.Start()
	settled(t, h, h.Chat.Say("dm1", "hello"), "replied")
	chatter := h.Chat.Say("general", "lunch?")
	settled(t, h, chatter, "unrouted")
	holds(t, h.Do("replay"), "Nothing would change")

	candidate := filepath.Join(harness.Root(t), "guests", "builtin", "policy.wasm")
	eager := `{"bind": {"channel": "always"}, "wake": {"channel": "always"}}`
	holds(t, h.Do("replay", "--policy", candidate, "--settings", eager), chatter, "lunch?")
	h.Stop()
	holds(t, h.Do("replay", "--policy", candidate), "Nothing would change")
	holds(t, h.Refuse("replay", "--policy", "ganglion.toml"), "ganglion.toml", "WebAssembly")
	equal(t, len(h.Model.Saw("lunch?")), 0)
}

func TestForgetTakesAnAuthorOrAMessageAndNamesWhatIsLeft(t *testing.T) {
	h := newHost(t)
	h.Start()
	theirs := harness.Message("general", "m-1", "@assistant my diagnosis")
	theirs["author"] = object{"id": "u2", "name": "other"}
	harness.Must(t, h.Chat.Deliver(theirs))
	settled(t, h, "m-1", "replied")
	settled(t, h, h.Chat.Say("general", "@assistant the menu"), "replied")
	holds(t, h.Do("forget", "--author", "chat/u2"), "Erased author chat/u2", "later answers", "ganglion forget 1")
	last := h.Chat.Say("general", "@assistant my salary")
	settled(t, h, last, "replied")
	holds(t, h.Model.Saw("my salary")[0].Raw, "the menu")
	lacks(t, h.Model.Saw("my salary")[0].Raw, "diagnosis")

	h.Stop()
	holds(t, h.Do("forget", "--message", last, "chat/general"), "Erased message")
	file := read(t, filepath.Join(h.Dir, "data", "ganglion.db"))
	equal(t, []bool{strings.Contains(file, "diagnosis"), strings.Contains(file, "salary"), strings.Contains(file, "the menu")}, []bool{false, false, true})

	holds(t, h.Refuse("forget"), "name one thing")
	holds(t, h.Refuse("forget", "1", "--author", "chat/u1"), "name one thing")
	holds(t, h.Refuse("forget", "--message", "", "chat/general"), "--message is empty")
	holds(t, h.Refuse("forget", "--author", "u1"), "SERVER/AUTHOR")
	holds(t, h.Refuse("forget", "--author", "chat/nobody"), "nobody", "not found")
}
