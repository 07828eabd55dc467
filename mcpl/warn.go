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
func (c *conn) warn(format string, args ...any) {
	warning := c.printable(fmt.Sprintf(format, args...))
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Contains(c.warnings, warning) {
		return
	}
	level := zap.WarnLevel
	if len(c.warnings) == maxWarnings {
		c.warnings, level = c.warnings[1:], zap.DebugLevel
	}
	c.warnings = append(c.warnings, warning)
	c.log.Log(level, "server misbehaves", zap.String("what", warning))
}

// printable makes a server's text fit for the log and the status.
func (c *conn) printable(text string) string {
	return dialect.OneLine(c.settings().secrets.Replace(text[:min(len(text), 16<<10)]), 1000)
}

func (c *conn) overhear(line string) {
	line = c.printable(line)
	c.entry.stderr.add(c, line)
	c.log.Debug("server's standard error", zap.String("line", line))
}

func (c *conn) skip(line string) {
	level := zap.InfoLevel
	if c.skipped.Add(1) > loudSkips {
		level = zap.DebugLevel
	}
	if entry := c.log.Check(level, "skipped output that is not JSON-RPC"); entry != nil {
		entry.Write(zap.String("line", c.printable(line)))
	}
}
