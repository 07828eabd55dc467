package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// onDisk returns the bytes of every file in the data directory, or else of a shard's backup.
func (r *rig) onDisk() (all string) {
	dir := r.config.Dir
	if r.config.Cluster != nil {
		dir = r.t.TempDir()
		reader, err := r.config.Cluster.Records(background)
		must(r.t, err)
		must(r.t, errors.Join(reader.Backup(background, filepath.Join(dir, "backup")), reader.Close()))
	}
	files, err := filepath.Glob(filepath.Join(dir, "*"))
	must(r.t, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		must(r.t, err)
		all += string(data)
	}
	return all
}

func TestForgottenConversationLeavesNoBytesAndIsNotAnsweredAgain(t *testing.T) {
	r := newRig(t).start()
	m := message("dm", "SECRET")
	m.ID, m.AuthorName = "m1", "PRIVATE-NAME"
	r.wait(r.post(m), record.OutcomeReplied)
	r.say("other", "KEPT")
	must(t, r.Forget(background, runtime.ForgetTarget{Conversation: 1}))
	holds(t, r.wait(r.post(m), record.OutcomeSkipped).Why, "forgotten")
	equal(t, r.say("dm", "afresh"), "re: afresh")
	wantErr(t, r.Forget(background, runtime.ForgetTarget{Conversation: 1}), record.ErrNotFound)
	holds(t, r.onDisk(), "KEPT", "!SECRET", "!PRIVATE-NAME")
}

func TestForgottenChannelLeavesASharedConversation(t *testing.T) {
	r := newFileRig(t)
	r.policy(`{"scope": "agent"}`)
	r.start().say("dm", "SECRET")
	r.say("other", "KEPT")
	must(t, r.Stop(background))
	must(t, runtime.Forget(background, r.config.Dir, runtime.ForgetTarget{Channel: appDM}))
	holds(t, r.onDisk(), "!SECRET")
	r.start().say("other", "again")
	holds(t, r.seen(), "KEPT", "!SECRET")
	r.checkRequests()
}

func TestForgetEndsATurnInProgress(t *testing.T) {
	r, l := newRig(t), newLatch(t)
	r.script(after(l, acknowledge))
	sent := r.start().send("dm", "SECRET")
	receive(t, l.reached)
	must(t, r.Forget(background, runtime.ForgetTarget{Channel: appDM}))
	l.open()
	r.wait(sent, record.OutcomeSkipped)
	r.say("dm", "afresh")
	equal(t, r.replies.nth(t, 1).Text, "re: afresh")
	holds(t, r.onDisk(), "!SECRET")
}

func TestBackupOfARunningStoreCanBeStartedFrom(t *testing.T) {
	r := newRig(t).start()
	r.say("dm", "one")
	r.config.Dir = t.TempDir()
	file := filepath.Join(r.config.Dir, "ganglion.db")
	must(t, r.records().Backup(background, file))
	wantErr(t, r.records().Backup(background, file), os.ErrExist)
	r.config.Cluster = nil
	r.start().say("dm", "two")
	holds(t, r.seen(), "one", "two")
}

func TestFilesArePrivate(t *testing.T) {
	if goruntime.GOOS == "windows" {
		t.Skip("it has no file modes")
	}
	r := newRig(t)
	r.config.Dir = filepath.Join(r.config.Dir, "with ?#% odd name")
	r.start().say("dm", "hello")
	must(t, filepath.Walk(r.config.Dir, func(path string, info os.FileInfo, err error) error {
		if err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return err
	}))
}

func TestAuthorWhoIsForgottenAmidTurnsIsGoneAndTheOthersAreStillHeard(t *testing.T) {
	r := newRig(t).start()
	for round := range 8 {
		var others []*runtime.Sent
		for i := range 1 + 3*round {
			m := message(fmt.Sprint("#room", i%2), "@SECRET")
			m.AuthorID = "leaver"
			r.post(m)
			others = append(others, r.send(m.Channel, fmt.Sprintf("@kept-%d-%d.", round, i)))
		}
		must(t, r.Forget(background, runtime.ForgetTarget{Author: "app/leaver"}))
		for _, sent := range others {
			ctx, cancel := context.WithTimeout(background, patience)
			_, err := sent.Wait(ctx)
			cancel()
			must(t, err)
		}
		r.say("#room0", "@next")
		holds(t, r.seen(), fmt.Sprintf("@kept-%d-0.", round), "!SECRET", "!leaver")
		holds(t, r.onDisk(), "!SECRET", "!leaver")
	}
	r.checkRequests()
}
