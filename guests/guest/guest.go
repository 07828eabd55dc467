// Package guest holds what policies and modules written in Go share: their [Setup], and a reader of JSON objects.
// It avoids encoding/json, which would nearly double a guest's size.
package guest

import (
	"strings"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

// Setup is what a guest is told before its first call. Instances come and go, and each is told again.
type Setup struct {
	// Config is the guest's table from the configuration. The guest is refused if the table has a mistake, or a
	// setting that was never read.
	Config *Object
	Agents []string // the configured agents, the default one first
	Limits wasmabi.DecisionLimits
	// Features names what the host offers beyond the ABI's first edition.
	Features []string
}

// Match reports whether s matches pattern, in which * stands for any text.
func Match(pattern, s string) bool {
	head, rest, wild := strings.Cut(pattern, "*")
	if !wild {
		return s == pattern
	}
	s, ok := strings.CutPrefix(s, head)
	for ok {
		if head, rest, wild = strings.Cut(rest, "*"); !wild {
			return strings.HasSuffix(s, head)
		}
		_, s, ok = strings.Cut(s, head)
	}
	return false
}
