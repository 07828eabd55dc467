package config

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/redact"
)

var variable = regexp.MustCompile(`\$\{(?:([A-Za-z]+):)?([A-Za-z_][\w.-]*?|/)(:-[^}]*)?\}`)

// expand replaces ${VAR} and ${VAR:-default} in the string at key, and reports whether every variable was set. What a
// variable holds is never expanded again.
func (t *table) expand(key, text string) (string, bool) {
	if !strings.Contains(text, "${") {
		return text, true
	}
	complete := true
	expanded := variable.ReplaceAllStringFunc(text, func(reference string) string {
		value, ok := t.resolve(key, reference)
		if ok = ok && t.bring(key, len(value)+referenceBytes); !ok {
			complete, value = false, ""
		}
		return value
	})
	return expanded, complete
}

// referenceBytes is charged for each variable besides its value, which may be noted as a secret.
const referenceBytes = 64

func (t *table) resolve(key, reference string) (string, bool) {
	if t.brought > maxBrought {
		return "", false
	}
	parts := variable.FindStringSubmatch(reference)
	scheme, name, fallback := parts[1], parts[2], parts[3]
	if value, ok := t.editorVariable(name); ok && scheme == "" {
		return value, true
	}
	switch {
	case t.foreign && scheme == "input":
		return t.input(key, name)
	case t.foreign && (scheme == "command" || scheme == "config" || scheme == "workspaceFolder"):
		t.fail(key, "only an editor can give %s a value; use ${VAR} instead", reference)
		return "", false
	case scheme != "" && (scheme != "env" || !t.foreign), strings.ContainsAny(name, "-./"):
		return reference, true
	}
	value, set := t.lookupEnv(name)
	switch {
	case value == "" && fallback != "":
		value, set = fallback[len(":-"):], true
	case !set:
		t.fail(key, "variable %s is not set", name)
	case t.confides(key) && !public(value):
		t.guarded = append(t.guarded, value)
	}
	if redact.Named(name) {
		t.secrets.Pair(name, value)
	}
	return value, set
}

// input resolves what VS Code would ask its user for: from the variable of that name, or else from its default.
func (t *table) input(key, id string) (string, bool) {
	name := strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(id))
	value, set := t.lookupEnv(name)
	declared := cmp.Or(t.inputs[id], &table{})
	if !set {
		value, set = declared.values["default"].(string)
	}
	if !set {
		t.fail(key, "an editor would ask for ${input:%s}; give it in the variable %s", id, name)
	} else if declared.values["password"] == true {
		t.secrets.Secret(value)
	}
	t.secrets.Pair(id, value)
	return value, set
}

// editorVariable resolves the names to which Cursor and VS Code give a meaning of their own.
func (t *table) editorVariable(name string) (string, bool) {
	if !t.foreign {
		return "", false
	}
	switch name {
	case "userHome":
		home, err := os.UserHomeDir()
		return home, err == nil
	case "workspaceFolder", "workspaceRoot":
		return t.dir, true
	case "workspaceFolderBasename":
		return filepath.Base(t.dir), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	}
	return "", false
}
