package config

import (
	"cmp"
	"net"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/ganglion-rt/ganglion/runtime"
)

// Console is the [console] table. Without one, Listen is empty and the console is off.
type Console struct {
	Listen  string
	Token   string
	Hosts   []string // names by which a browser may reach it, besides loopback's
	Control bool
}

// Metrics is the [metrics] table. Without one, Listen is empty and nothing listens.
type Metrics struct {
	Listen string
}

// Log is the table of that name.
type Log struct {
	Level  zapcore.Level
	Format string // "text", "json", or empty to suit the output
}

const minTokenLength = 12

func readConsole(root *table) Console {
	t := root.table("console")
	if t.values == nil {
		return Console{}
	}
	t.require("token")
	before := t.failures
	c := Console{Token: t.secret("token")}
	if t.has("token") && t.failures == before && len(c.Token) < minTokenLength {
		t.fail("token", "must have at least %d characters", minTokenLength)
	}
	c.Listen, c.Hosts, c.Control = t.address("listen", "7420"), t.list("hosts"), t.flag("control", false)
	return c
}

func readMetrics(root *table) Metrics {
	t := root.table("metrics")
	if t.values == nil {
		return Metrics{}
	}
	return Metrics{Listen: t.address("listen", "7421")}
}

// address reads HOST:PORT, :PORT or PORT. With no host it is loopback, where Go would take every interface.
func (t *table) address(key, defaultPort string) string {
	if port, ok := t.values[key].(int64); ok {
		t.values[key] = strconv.FormatInt(port, 10)
	}
	address := cmp.Or(t.text(key), defaultPort)
	if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		t.fail(key, `must be an address such as "127.0.0.1:%s"`, defaultPort)
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port)
}

func readLog(root *table) Log {
	t := root.table("log")
	level, _ := zapcore.ParseLevel(t.choice("level", "debug", "info", "warn", "error"))
	return Log{Level: level, Format: t.choice("format", "text", "json")}
}

func readDataDir(root *table) string { return cmp.Or(root.path("data_dir"), root.absolute("data")) }

func readRetention(root *table) time.Duration {
	if root.has("retention") && root.values["retention"] == "forever" {
		return 0
	}
	return root.duration("retention")
}

func readLimits(root *table) runtime.Limits {
	t := root.table("limits")
	return runtime.Limits{Turns: t.count("turns"), Backlog: t.count("backlog"), HookTimeout: t.duration("hook_timeout")}
}

// readTimezone returns nil for the machine's zone.
func readTimezone(root *table) *time.Location {
	name := root.text("timezone")
	if name == "" {
		return nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		root.fail("timezone", `%q is not a time zone; name one as in "Europe/Oslo" or "UTC"`, name)
	}
	return zone
}
