//go:build unix

package cluster

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

type object = harness.Object

// A node is a host with its own folder, chat server and way to the database.
type node struct {
	*harness.Host
	name string
	net  *pgtest.Proxy
}

// A rig is two nodes that have not started. They share the first one's model.
type rig struct {
	t     testing.TB
	db    *pgtest.Server
	nodes []*node
}

func newRig(t testing.TB, lease time.Duration) *rig {
	if test, ok := t.(*testing.T); ok {
		pgtest.URL(t) // which skips the test, outside make test-postgres
		test.Parallel()
	}
	r := &rig{t: t, db: pgtest.Start(t)}
	for _, name := range []string{"a", "b"} {
		n := &node{name: name, net: pgtest.NewProxy(t, r.db.URL), Host: harness.New(t)}
		r.nodes = append(r.nodes, n)
		n.Set("cluster", object{"database": n.net.URL, "node": name, "lease": lease.String()})
		n.Set("models.main.base_url", r.nodes[0].Model.URL)
	}
	return r
}

func (r *rig) start() (leader, follower *node) {
	r.nodes[0].Start()
	r.nodes[1].join()
	return r.nodes[0], r.nodes[1]
}

func (n *node) join() {
	n.Launch()
	n.AwaitLog(`"msg":"ready"`)
}

// query runs on a new connection, since the database may have been restarted.
func (r *rig) query(sql string, into ...any) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), harness.Patience)
	defer cancel()
	conn, err := pgx.Connect(ctx, r.db.URL+"&search_path=ganglion_main")
	harness.Must(r.t, err)
	defer conn.Close(ctx)
	if len(into) == 0 {
		_, err = conn.Exec(ctx, sql)
	} else {
		err = conn.QueryRow(ctx, sql).Scan(into...)
	}
	if !errors.Is(err, pgx.ErrNoRows) {
		harness.Must(r.t, err)
	}
}

// leader waits for one of an epoch later than the one given.
func (r *rig) leader(after int64) (leader *node, epoch int64) {
	r.t.Helper()
	var name string
	harness.Await(r.t, "a leader", func() bool {
		time.Sleep(20 * time.Millisecond)
		r.query(fmt.Sprint(`SELECT name, epoch FROM lease JOIN nodes ON instance = holder WHERE lease.expires > now() AND epoch > `, after), &name, &epoch)
		return name != ""
	})
	return r.nodes[name[0]-'a'], epoch
}
