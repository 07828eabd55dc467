package mcpl

import (
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
)

const (
	maxWarnings = 16
	// loudSkips is how many stray lines of a connection are logged for the operator; the rest are only for debugging.
	loudSkips = 20
)

// warn tells the operator of something wrong that the connection survives, in the log and in the status. A server
// cannot flood either: a warning is not repeated, and after the first few they are logged only for debugging.
func (r *remote) warn(format string, args ...any) {
	warning := r.printable(fmt.Sprintf(format, args...))
	r.mu.Lock()
	defer r.mu.Unlock()
	if slices.Contains(r.warnings, warning) {
		return
	}
	level := zap.WarnLevel
	if len(r.warnings) == maxWarnings {
		r.warnings, level = r.warnings[1:], zap.DebugLevel
	}
	r.warnings = append(r.warnings, warning)
	r.log.Log(level, "server misbehaves", zap.String("what", warning))
}

func (r *remote) recentWarnings() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.warnings)
}

// printable makes a server's text fit for the log and the status.
func (r *remote) printable(text string) string {
	return dialect.OneLine(r.settings().hide(text[:min(len(text), 16<<10)]), 1000)
}

func (r *remote) skip(line string) {
	level := zap.InfoLevel
	if r.skipped.Add(1) > loudSkips {
		level = zap.DebugLevel
	}
	if entry := r.log.Check(level, "skipped output that is not JSON-RPC"); entry != nil {
		entry.Write(zap.String("line", r.printable(line)))
	}
}
