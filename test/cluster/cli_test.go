//go:build unix

package cluster

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

func (n *node) monitor(t *testing.T, path string) (status int, text string) {
	t.Helper()
	response, err := http.Get(strings.TrimSuffix(n.URL("metrics"), "/metrics") + path)
	harness.Must(t, err)
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, strings.TrimSpace(string(body))
}

func (n *node) awaitReadiness(t *testing.T, want string) {
	t.Helper()
	harness.Await(t, "/readyz to say "+want, func() bool {
		status, text := n.monitor(t, "/readyz")
		return text == want && (status == http.StatusOK) == (want == "ok")
	})
}

func TestTheCLIWorksOnAFollowerAndSaysWhenTheDatabaseIsAway(t *testing.T) {
	r := newRig(t, 3*time.Second)
	for _, n := range r.nodes {
		n.Set("metrics.listen", "127.0.0.1:0")
	}
	a, b := r.start()
	holds(t, b.Do("status"), "following", "node a", "leading", "node b", "(this node)", "differs from that of node a in servers.chat")
	holds(t, b.Do("send", "--wait", "chat/dm1", "hello"), "re: hello")
	holds(t, b.Do("history", "chat/dm1"), "hello")
	holds(t, b.Do("servers"), "chat", "connected")
	holds(t, b.Refuse("run"), "another process")
	b.awaitReadiness(t, "ok")

	r.db.Crash()
	for _, n := range r.nodes {
		n.awaitReadiness(t, "the database cannot be reached")
		holds(t, n.Do("status"), "the database cannot be reached")
		if _, metrics := n.monitor(t, "/metrics"); !strings.Contains(metrics, "\nganglion_store_writable 0\n") || strings.Contains(metrics, "ganglion_parked") {
			t.Errorf("with no leader, the metrics are:\n%s", metrics)
		}
		holds(t, n.Refuse("send", "chat/dm1", "lost"), "database")
	}
	r.db.Restart()
	a.awaitReadiness(t, "ok")
	b.awaitReadiness(t, "ok")
	holds(t, a.Do("send", "--wait", "chat/dm1", "back"), "re: back")

	b.Stop()
	a.Do("send", "chat/dm1", "now a leads")
	holds(t, b.Refuse("chat"), "another node leads this shard")
}

func TestAStoreMovesToAShardAndBack(t *testing.T) {
	r := newRig(t, 3*time.Second)
	a := r.nodes[0]
	a.Set("cluster", nil)
	a.Start()
	a.Do("send", "--wait", "chat/dm1", "one")
	a.Do("send", "--wait", "chat/dm2", "private")
	holds(t, a.Refuse("import", "data/ganglion.db"), "no [cluster]")
	a.Stop()

	a.Set("cluster", object{"database": r.db.URL})
	a.Save()
	holds(t, a.Refuse("import", "missing.db"), "missing.db")
	holds(t, a.Refuse("import", "ganglion.toml"), "ganglion.toml")
	a.Start()
	a.AwaitLog("SQLite store is not used")
	a.Stop()
	a.Do("import", "data/ganglion.db")
	a.Start()
	a.Do("send", "--wait", "chat/dm1", "two")
	a.Stop()
	holds(t, a.Do("history", "chat/dm1"), "one", "two") // and not what the data directory still holds
	holds(t, a.Do("forget", "chat/dm2"), "dead rows")
	harness.Must(t, os.Mkdir(filepath.Join(a.Dir, "back"), 0o700))
	a.Do("backup", "back/ganglion.db")

	a.Set("cluster", nil)
	a.Set("data_dir", "back")
	a.Start()
	a.Do("send", "--wait", "chat/dm1", "three")
	holds(t, fmt.Sprint(a.Model.Saw("three")), "re: one", "re: two")
	holds(t, a.Refuse("history", "chat/dm2"), "dm2")
}
