package config

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/redact"
)

var variable = regexp.MustCompile(`\$\{(?:([A-Za-z]+):)?([A-Za-z_][\w.-]*?|/)(:-[^}]*)?\}`)

// variables give the ${…} references of one document their values, and note those that are secrets.
type variables struct {
	lookupEnv func(string) (string, bool)
	secrets   *redact.Found

	// Only a file that was written for an editor has these.
	workspace string           // the folder that the editor would have open
	inputs    map[string]input // by id
}

// An input is what VS Code would ask its user for.
type input struct {
	fallback             string
	hasFallback, private bool
}

// resolve returns a reference's value, and whether it is a plain environment variable's. What is no reference here
// stays as it is.
func (v *variables) resolve(reference string) (value string, fromEnv bool, err error) {
	parts := variable.FindStringSubmatch(reference)
	scheme, name, fallback := parts[1], parts[2], parts[3]
	if v.workspace != "" {
		switch scheme {
		case "":
			if value, ok := v.editorValue(name); ok {
				return value, false, nil
			}
		case "env":
			scheme = ""
		case "input":
			value, err = v.inputValue(name)
			return value, false, err
		case "command", "config", "workspaceFolder":
			return "", false, fmt.Errorf("only an editor can give %s a value; use ${VAR} instead", reference)
		}
	}
	if scheme != "" || strings.ContainsAny(name, "-./") {
		return reference, false, nil
	}
	if value, fromEnv = v.lookupEnv(name); value == "" && fallback != "" {
		value, fromEnv = fallback[len(":-"):], false
	} else if !fromEnv {
		return "", false, fmt.Errorf("variable %s is not set", name)
	}
	if redact.Named(name) {
		v.secrets.Pair(name, value)
	}
	return value, fromEnv, nil
}

// inputValue takes an input from the environment variable of its name, or else from its default.
func (v *variables) inputValue(id string) (string, error) {
	name := strings.ToUpper(strings.NewReplacer("-", "_", ".", "_").Replace(id))
	value, set := v.lookupEnv(name)
	declared := v.inputs[id]
	if !set {
		value, set = declared.fallback, declared.hasFallback
	}
	if !set {
		return "", fmt.Errorf("an editor would ask for ${input:%s}; give it in the variable %s", id, name)
	}
	if declared.private {
		v.secrets.Secret(value)
	}
	v.secrets.Pair(id, value)
	return value, nil
}

// editorValue resolves the names to which Cursor and VS Code give a meaning of their own.
func (v *variables) editorValue(name string) (string, bool) {
	switch name {
	case "userHome":
		home, err := os.UserHomeDir()
		return home, err == nil
	case "workspaceFolder", "workspaceRoot":
		return v.workspace, true
	case "workspaceFolderBasename":
		return filepath.Base(v.workspace), true
	case "pathSeparator", "/":
		return string(filepath.Separator), true
	}
	return "", false
}
