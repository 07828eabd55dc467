package mcpl

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
)

// State says how far a server is from being connected.
type State string

// The states of a server. One that is closed for good has none: it is not in the registry.
const (
	StateConnecting State = "connecting" // for the first time, or because the host asked
	StateConnected  State = "connected"
	StateRetrying   State = "retrying"    // after a failure, until it is connected again
	StateNeedsLogin State = "needs-login" // it waits for [Login]
)

// Status describes a server. The values of its variables and headers and all of its URL but the host are left out of
// everything here, and text from the server is on one line, without control characters.
type Status struct {
	ID    string `json:"id"`
	State State  `json:"state"`
	PID   int    `json:"pid,omitempty"`

	URL          string `json:"url,omitempty"`
	CanonicalURL string `json:"canonical_url,omitempty"` // these two only for mcpl://
	ResolvedURL  string `json:"resolved_url,omitempty"`

	// What is known of the present connection.
	Since       time.Time    `json:"since,omitzero"`
	Software    string       `json:"software,omitempty"` // the server's own name and version
	Protocol    string       `json:"protocol,omitempty"` // the revision of MCP
	MCPL        string       `json:"mcpl,omitempty"`     // the version of MCPL that it claims
	Digest      string       `json:"digest,omitempty"`   // of its manifest
	Receipt     string       `json:"receipt,omitempty"`  // accepted, degraded, legacy, mcp-only or unanswered
	Legacy      bool         `json:"legacy"`
	Grant       []string     `json:"grant"`
	Denied      []string     `json:"denied,omitempty"` // offered by the server, but not granted
	FeatureSets []FeatureSet `json:"feature_sets,omitempty"`
	Impacts     []Impact     `json:"impacts,omitempty"` // of the last change to its manifest
	Channels    int          `json:"channels"`
	Warnings    []string     `json:"warnings,omitempty"`

	Tools     []string `json:"tools"`
	Attempts  int      `json:"attempts"` // how often it has been launched or dialled
	LastError string   `json:"last_error,omitempty"`
	Stderr    []string `json:"stderr,omitempty"` // the last lines, oldest first
}

// A FeatureSet is a bundle of behaviour that a server declares.
type FeatureSet struct {
	Name    string `json:"name"`
	Enabled bool   `json:"enabled"`
	Reason  string `json:"reason,omitempty"` // why it is not enabled
}

// Status describes every server, sorted by id.
func (r *Registry) Status() []Status {
	list := []Status{}
	for _, e := range r.list() {
		list = append(list, e.status())
	}
	return list
}

func (e *entry) status() Status {
	s := e.settings.Load()
	st := Status{ID: e.id, URL: publicURL(s.URL), Grant: []string{}, Tools: []string{}, Stderr: e.stderr.lines()}
	if s.endpoint.Canonical != "" {
		st.CanonicalURL, st.ResolvedURL = publicURL(s.endpoint.Canonical), publicURL(s.endpoint.Target)
	}
	for _, tool := range e.serverTools().Tools {
		st.Tools = append(st.Tools, tool.Name)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	st.State, st.Attempts = e.state, e.begun
	if err := cmp.Or(e.closeErr, e.lastErr); err != nil {
		st.LastError = dialect.OneLine(err.Error(), 2000)
	}
	if e.conn != nil {
		e.conn.describe(&st)
	}
	if e.state == StateConnected {
		st.Since = e.conn.remote.readyAt
	}
	return st
}

func (c *conn) describe(st *Status) {
	st.PID, st.Channels, st.Warnings = int(c.pid.Load()), c.channels.table.count(), c.remote.recentWarnings()
	c.policy.describe(st)
}

func (n *negotiator) describe(st *Status) {
	n.mu.Lock()
	defer n.mu.Unlock()
	t, g := n.terms, n.access.grant.Load()
	st.Software, st.Protocol, st.MCPL = t.software, t.protocol, dialect.OneLine(t.manifest.Version, 40)
	st.Digest, st.Receipt, st.Legacy = t.manifest.Digest, t.receipt, t.legacy
	st.Grant, st.Denied, st.Impacts = g.Paths(), g.Denied.Paths(), slices.Clone(t.impacts)
	for _, name := range slices.Sorted(maps.Keys(g.FeatureSets)) {
		reason := string(g.FeatureSets[name].Disabled)
		st.FeatureSets = append(st.FeatureSets, FeatureSet{Name: dialect.OneLine(name, 256), Enabled: reason == "", Reason: reason})
	}
}

const tailLines = 20

// A tail keeps the last lines of a server's standard error, across its processes.
type tail struct {
	mu     sync.Mutex
	kept   []string
	writer *conn
	fresh  int // how many of the lines are the writer's
}

func (t *tail) add(writer *conn, line string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.writer != writer {
		t.writer, t.fresh = writer, 0
	}
	if len(t.kept) == tailLines {
		t.kept = slices.Delete(t.kept, 0, 1)
	}
	t.kept, t.fresh = append(t.kept, line), min(t.fresh+1, tailLines)
}

func (t *tail) lines() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.kept)
}

// lastOf returns the last few lines that one connection's process wrote.
func (t *tail) lastOf(writer *conn) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.writer != writer {
		return ""
	}
	return strings.Join(t.kept[len(t.kept)-min(t.fresh, 3):], " | ")
}

func (c *conn) overhear(line string) {
	line = c.remote.printable(line)
	c.entry.stderr.add(c, line)
	c.remote.log.Debug("server's standard error", zap.String("line", line))
}
