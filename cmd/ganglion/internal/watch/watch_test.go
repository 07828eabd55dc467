package watch_test

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/watch"
)

func TestEveryWayOfSavingIsSeen(t *testing.T) {
	root := t.TempDir()
	dir, elsewhere := filepath.Join(root, "conf"), filepath.Join(t.TempDir(), "target")
	file := filepath.Join(dir, "file")
	write := func(path, text string) error { return os.WriteFile(path, []byte(text), 0o600) }

	w, err := watch.New(func() []string { return []string{file} })
	if err != nil {
		t.Fatal(err)
	}
	contents := make(chan string, 100)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		w.Run(t.Context(), func() {
			data, _ := os.ReadFile(file)
			contents <- string(data)
		})
	})

	for _, step := range []struct {
		text string
		save func(text string) error
	}{
		{"in a new folder", func(s string) error { return errors.Join(os.Mkdir(dir, 0o700), write(file, s)) }},
		{"in place", func(s string) error { return write(file, s) }},
		{"by rename", func(s string) error { return errors.Join(write(file+"~", s), os.Rename(file+"~", file)) }},
		{"by rename again", func(s string) error { return errors.Join(write(file+"~", s), os.Rename(file+"~", file)) }},
		{"in a replaced folder", func(s string) error { return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700), write(file, s)) }},
		{"as a link", func(s string) error {
			return errors.Join(write(elsewhere, s), os.Remove(file), os.Symlink(elsewhere, file))
		}},
		{"behind the link", func(s string) error { return write(elsewhere, s) }},
	} {
		if err := step.save(step.text); err != nil {
			t.Fatal(err)
		}
		for got, deadline := "", time.After(30*time.Second); got != step.text; {
			select {
			case got = <-contents:
			case <-deadline:
				t.Fatalf("a save %s was not seen", step.text)
			}
		}
	}
}
