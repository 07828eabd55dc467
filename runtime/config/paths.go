package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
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

// contents reads the file that key names.
func (t *table) contents(key string, limit int64) (path string, data []byte, ok bool) {
	if path = t.path(key); path == "" {
		return "", nil, false
	}
	if !slices.Contains(t.sources, path) {
		t.sources = append(t.sources, path)
	}
	data, err := readFile(path, limit)
	if err != nil {
		t.fail(key, "cannot read %s: %v", path, err)
	}
	return path, data, err == nil
}
