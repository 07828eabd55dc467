// Package watch tells when files have changed, however they were saved.
//
// An editor that saves by rename, a build that replaces its folder and a swapped symbolic link all defeat a watch on
// the file itself. So this watches folders, takes an event there only as a hint, and looks at the files.
package watch

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"
)

// settle is how long a file must be left alone before it counts as saved.
const settle = 150 * time.Millisecond

// A Watcher follows a list of files that may itself change.
type Watcher struct {
	files  func() []string
	events *fsnotify.Watcher
	seen   map[string]fs.FileInfo // nil for a file that is missing
}

// New starts to watch the files that files lists, by absolute path. They need not exist.
func New(files func() []string) (*Watcher, error) {
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	w := &Watcher{files: files, events: events}
	w.look()
	return w, nil
}

// Run calls changed after each change, until ctx ends, and then closes the watcher.
func (w *Watcher) Run(ctx context.Context, changed func()) {
	defer w.events.Close()
	var due <-chan time.Time
	for {
		var name string
		select {
		case <-ctx.Done():
			return
		case e := <-w.events.Events:
			name = e.Name
		case <-w.events.Errors: //nolint:errcheck // whatever it was, events were lost, so look
		case <-due:
			due = nil
			for w.look() { // the list may have grown, and a file may have changed again meanwhile
				changed()
			}
			continue
		}
		// Only a file of ours puts the look off: a log in the same folder would put it off for ever.
		if _, ours := w.seen[name]; ours || due == nil {
			due = time.After(settle)
		}
	}
}

// look watches the folders that the files are in now, and reports whether one differs from when it was last seen.
func (w *Watcher) look() (changed bool) {
	now := map[string]fs.FileInfo{}
	var folders []string
	for _, file := range w.files() {
		target, err := filepath.EvalSymlinks(file)
		if err != nil {
			target = file
		}
		folders = append(folders, w.watchAbove(file), w.watchAbove(target))
		info, _ := os.Stat(file)
		if before, known := w.seen[file]; known && !same(before, info) {
			changed = true
		}
		now[file], now[target] = info, info
	}
	for _, folder := range w.events.WatchList() {
		if !slices.Contains(folders, folder) {
			_ = w.events.Remove(folder)
		}
	}
	w.seen = now
	return changed
}

// watchAbove watches the nearest folder above file that exists.
func (w *Watcher) watchAbove(file string) string {
	folder := filepath.Dir(file)
	for w.events.Add(folder) != nil && folder != filepath.Dir(folder) {
		folder = filepath.Dir(folder)
	}
	return folder
}

func same(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
