package config

import (
	"strings"
)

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
	value, fromEnv, err := t.variables.resolve(reference)
	if err != nil {
		t.fail(key, "%v", err)
	} else if fromEnv && t.confides(key) && !public(value) {
		t.guarded = append(t.guarded, value)
	}
	return value, err == nil
}
