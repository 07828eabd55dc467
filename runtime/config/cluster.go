package config

import (
	"regexp"
	"time"

	"github.com/ganglion-rt/ganglion/runtime"
)

// Cluster is the [cluster] table. It converts to the Options of package postgres.
type Cluster struct {
	Database, Name, Node string
	Lease                time.Duration
}

var clusterKey = regexp.MustCompile(`(?m)^[\s\["']*cluster\b`)

// LoadCluster reads only [cluster] from the configuration at path, and so needs no other secret. Without one it returns nil.
func (l *Loader) LoadCluster(path string) (runtime.Cluster, error) {
	data, err := readConfig(path)
	if err != nil {
		return nil, err
	}
	s := newSession(l.LookupEnv)
	root, ok := s.openTOML(path, data)
	switch {
	case ok:
		shard := l.readCluster(root)
		return shard, s.err()
	case clusterKey.Match(data):
		return nil, s.err()
	}
	return nil, nil // a file that is being edited still names its data directory
}

func (l *Loader) readCluster(root *table) runtime.Cluster {
	t := root.table("cluster")
	if t.values == nil {
		return nil
	}
	before := t.failures
	t.require("database")
	settings := Cluster{Database: t.secret("database"), Name: t.text("name"), Node: t.text("node"), Lease: t.duration("lease")}
	for key, value := range map[string]string{"name": settings.Name, "node": settings.Node} {
		if value == "" && t.has(key) && t.failures == before { // as from a variable that is empty
			t.fail(key, "is empty; leave it out for the default")
		}
	}
	if l.Cluster == nil {
		t.fail("", "this program has no database driver; set Cluster in its config.Loader")
	}
	if t.failures != before {
		return nil
	}
	shard, err := l.Cluster(settings)
	if err != nil {
		t.failEach(err)
	}
	return shard
}
