package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/redact"
)

var variable = regexp.MustCompile(`\$\{(env:|input:)?([A-Za-z_][A-Za-z0-9_-]*?)(:-[^}]*)?\}`)

// expand replaces ${VAR} and ${VAR:-default} in the string at key, and reports whether every variable was set. What a
// variable holds is never expanded again.
func (t *table) expand(key, text string) (string, bool) {
	complete := true
	expanded := variable.ReplaceAllStringFunc(text, func(reference string) string {
		parts := variable.FindStringSubmatch(reference)
		scheme, name, fallback := parts[1], parts[2], parts[3]
		switch {
		case t.foreign && scheme == "input:":
			t.fail(key, "%s asks an editor for a value; use ${VAR} instead", reference)
			complete = false
			return ""
		case !t.foreign && scheme != "", strings.Contains(name, "-"):
			return reference
		}
		if value, ok := t.editorVariable(name); ok && scheme == "" {
			return value
		}
		value, set := t.lookupEnv(name)
		switch {
		case value == "" && fallback != "":
			return fallback[len(":-"):]
		case !set:
			t.fail(key, "variable %s is not set", name)
			complete = false
		case t.confides(key) && !public(value):
			t.guarded = append(t.guarded, value)
		}
		if redact.Named(name) {
			t.secrets.Pair(name, value)
		}
		return value
	})
	return expanded, complete
}

// editorVariable resolves the names that Cursor gives a meaning of its own.
func (t *table) editorVariable(name string) (string, bool) {
	if !t.foreign {
		return "", false
	}
	workspace := t.dir
	if base := filepath.Base(workspace); base == ".cursor" || base == ".vscode" {
		workspace = filepath.Dir(workspace)
	}
	switch name {
	case "userHome":
		home, err := os.UserHomeDir()
		return home, err == nil
	case "workspaceFolder":
		return workspace, true
	case "workspaceFolderBasename":
		return filepath.Base(workspace), true
	case "pathSeparator":
		return string(filepath.Separator), true
	}
	return "", false
}
