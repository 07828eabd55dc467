// Package watch tells when files have changed, however they were saved.
//
// An editor that saves by rename, a build that replaces its folder and a swapped symbolic link all defeat a watch on
// the file itself. So this watches each folder on the way to a file, takes an event there only as a hint, and looks at
// the files.
package watch

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// settle is how long a file must be left alone before it counts as saved.
const settle = 150 * time.Millisecond

// maxLinks ends the walk through links that lead in a circle.
const maxLinks = 40

// A Watcher follows a list of files that may itself change.
type Watcher struct {
	files   func() []string
	events  *fsnotify.Watcher
	seen    map[string]fs.FileInfo // nil for a file that is missing
	ours    map[string]bool        // the files, and the folders and links on the way to them
	holders map[string]bool        // the folders that the files are in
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
		select {
		case <-ctx.Done():
			return
		case e := <-w.events.Events:
			// Any other name may be one of ours in another case, but must not put the look off: a log would do so for ever.
			if w.ours[filepath.Clean(e.Name)] || due == nil && w.holders[filepath.Dir(e.Name)] {
				due = time.After(settle)
			}
		case <-w.events.Errors: //nolint:errcheck // whatever it was, events were lost, so look
			due = time.After(settle)
		case <-due:
			due = nil
			for w.look() { // the list may have grown, and a file may have changed again meanwhile
				changed()
			}
		}
	}
}

// look watches the ways to the files as they are now, and reports whether a file differs from when it was last seen.
func (w *Watcher) look() (changed bool) {
	now, folders := map[string]fs.FileInfo{}, map[string]bool{}
	w.ours, w.holders = map[string]bool{}, map[string]bool{}
	for _, file := range w.files() {
		w.holders[filepath.Dir(w.follow(file, folders))] = true
		info, _ := os.Stat(file)
		if before, known := w.seen[file]; known && !same(before, info) {
			changed = true
		}
		now[file] = info
	}
	for _, folder := range w.events.WatchList() {
		if !folders[folder] {
			_ = w.events.Remove(folder)
		}
	}
	w.seen = now
	return changed
}

// follow walks a path part by part and through its links, as far as it exists, and watches each folder that it passes.
// Those have no link in their own paths, so a watch is on the folder that it names.
func (w *Watcher) follow(path string, folders map[string]bool) (end string) {
	at, rest := start(path)
	for links := 0; len(rest) > 0 && links < maxLinks; {
		if !folders[at] {
			folders[at] = w.events.Add(at) == nil
		}
		next := filepath.Join(at, rest[0])
		rest, w.ours[next] = rest[1:], true
		target, err := os.Readlink(next)
		if err != nil {
			at = next
			continue
		}
		links++
		root, parts := start(target)
		if rest = append(parts, rest...); filepath.IsAbs(target) {
			at = root
		}
	}
	return at
}

// start splits a path into its root and its parts.
func start(path string) (root string, parts []string) {
	volume := filepath.VolumeName(path)
	return volume + string(filepath.Separator), strings.FieldsFunc(filepath.ToSlash(path[len(volume):]), func(r rune) bool { return r == '/' })
}

func same(a, b fs.FileInfo) bool {
	if a == nil || b == nil {
		return a == b
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
