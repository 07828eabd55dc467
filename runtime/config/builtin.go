package config

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"slices"

	"github.com/ganglion-rt/ganglion/mcpl"
)

// A Builtin is a server that the ganglion program has inside it.
type Builtin struct {
	Command string   // that program
	Env     []string // the variables that the server needs
}

// readBuiltin makes a server the child "ganglion serve NAME", which keeps its cursors in the data directory, and in
// a cluster in the shard too.
func (l *Loader) readBuiltin(t *table, s *mcpl.Server, dataDir string, inCluster bool) {
	switch {
	case t.has("command") || t.has("args") || t.has("url"):
		t.fail("builtin", "a built-in server has no command, args or url")
		return
	case len(l.Builtins) == 0:
		t.fail("builtin", `this program has no built-in servers; use command = "ganglion" and args = ["serve", NAME, "--state", FILE]`)
		return
	}
	name := t.choice("builtin", slices.Sorted(maps.Keys(l.Builtins))...)
	for _, variable := range l.Builtins[name].Env {
		if written, _ := t.values["env"].(map[string]any); written[variable] == nil {
			t.fail("env", `%s needs %s; write env = { %[2]s = "${%[2]s}" }`, name, variable)
		}
	}
	s.Command, s.Dir = l.Builtins[name].Command, cmp.Or(s.Dir, t.dir)
	s.Endpoint = "builtin " + name // the program and the data directory may move
	s.Args = []string{"serve", name, "--state", filepath.Join(dataDir, "servers", url.QueryEscape(s.ID)+".db")}
	if s.KeepCursors = s.KeepCursors || inCluster; s.KeepCursors {
		s.Args = append(s.Args, "--shared")
	}
}
