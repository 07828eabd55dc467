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
	deploy := filepath.Join(root, "deploy")
	release := func(name, text string) error {
		conf, link := filepath.Join(deploy, "releases", name, "conf"), filepath.Join(deploy, "current")
		return errors.Join(os.MkdirAll(conf, 0o700), write(filepath.Join(conf, "file"), text),
			os.Symlink("releases/"+name, link+"~"), os.Rename(link+"~", link))
	}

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
		{"behind a link to its folder", func(s string) error {
			return errors.Join(release("v1", s), os.RemoveAll(dir), os.Symlink("deploy/current/conf", dir))
		}},
		{"by swapping a link on the way", func(s string) error { return release("v2", s) }},
		{"in the new release", func(s string) error { return write(file, s) }},
		{"by swapping the link again", func(s string) error { return release("v3", s) }},
		{"by replacing a folder far above", func(s string) error {
			return errors.Join(os.Rename(deploy, deploy+".old"), release("v3", s))
		}},
		{"in that new folder", func(s string) error { return write(file, s) }},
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
