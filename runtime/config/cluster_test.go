package config_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

func TestAClusterIsReadAndMakesBuiltInServersShareTheirCursors(t *testing.T) {
	const cluster = "[cluster]\ndatabase = \"${KEY}\"\n"
	f := newFolder(t)
	f.refuse(least+cluster, "ganglion.toml:4: cluster: this program has no database driver")

	var got config.Cluster
	f.Builtins = map[string]config.Builtin{"matrix": {Command: "ganglion"}}
	f.Cluster = func(c config.Cluster) (runtime.Cluster, error) {
		if got = c; c.Name == "bad" {
			return nil, errors.New("the name is bad")
		}
		return nil, nil
	}
	loaded := f.load(least + cluster + "node = \"a\"\nlease = \"5s\"\n[servers.chat]\nbuiltin = \"matrix\"\n").Runtime
	equal(t, got, config.Cluster{Database: "sk-from-the-environment", Node: "a", Lease: 5 * time.Second})
	equal(t, loaded.Secrets, []string{"sk-from-the-environment"})
	equal(t, loaded.Servers[0].KeepCursors && slices.Contains(loaded.Servers[0].Args, "--shared"), true)

	f.refuse(least+"[cluster]\n", "ganglion.toml:4: cluster")
	f.refuse(least+cluster+"name = \"bad\"\n", "ganglion.toml:4: cluster: the name is bad")
	f.refuse(least+cluster+"node = \"${EMPTY}\"\n", "ganglion.toml:6: cluster.node: is empty")
}

func TestAFileThatIsBeingEditedHasNoClusterOnlyIfItNamesNone(t *testing.T) {
	f := newFolder(t)
	for text, fails := range map[string]bool{least + "broken": false, least + "[cluster]\nbroken": true, "cluster.database =": true} {
		f.write("ganglion.toml", text)
		_, err := f.LoadCluster(f.file)
		equal(t, err != nil, fails)
	}
}
