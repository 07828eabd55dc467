package config

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/textfile"
)

// home replaces a leading ~ in the value at key.
func (t *table) home(key, path string) string {
	if path != "~" && !strings.HasPrefix(path, "~/") && !strings.HasPrefix(path, `~\`) {
		return path
	}
	home, err := os.UserHomeDir()
	if err != nil {
		t.fail(key, "cannot expand ~: %v", err)
	}
	return filepath.Join(home, path[min(2, len(path)):])
}

// path reads a path, and makes it absolute.
func (t *table) path(key string) string {
	path, ok := t.lookup(key, "a path")
	if !ok {
		return ""
	}
	if path == "" {
		t.fail(key, "must not be empty")
		return ""
	}
	return t.absolute(t.home(key, path))
}

func (d *document) absolute(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(d.dir, path)
}

// contents reads the file that key names. One that is named again is not read again.
func (t *table) contents(key string, limit int) (path string, data []byte, ok bool) {
	if path = t.path(key); path == "" {
		return "", nil, false
	}
	if data, ok := t.files[path]; ok && len(data) <= limit {
		return path, data, true
	}
	t.sources = append(t.sources, path)
	data, err := textfile.Read(path, limit)
	if err != nil {
		t.fail(key, "cannot read %s: %v", path, err)
		return path, nil, false
	}
	t.files[path] = data
	return path, data, true
}

// textOf reads the text file that key names.
func (t *table) textOf(key string, limit int) (path, text string, ok bool) {
	if t.brought > maxBrought {
		t.has(key)
		return "", "", false
	}
	path, data, ok := t.contents(key, limit)
	text, decoded := t.texts[path]
	if ok && !decoded {
		text, ok = t.newDocument(path).decode(data)
		t.texts[path], ok = text, ok && t.bring(key, len(data))
	}
	return path, text, ok
}
