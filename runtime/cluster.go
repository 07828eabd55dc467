package runtime

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A Cluster is a shard: one runtime's data in a database, which several nodes share. Package postgres makes one.
type Cluster = cluster.Shard

// Import copies a SQLite store, such as a backup, into a shard that holds nothing and on which no node runs. It is all or
// nothing, and leaves the file as it is.
func Import(ctx context.Context, shard Cluster, file string) error {
	return visit(ctx, shard, "import",
		func(term cluster.Term) error { return store.Import(ctx, term.Engine(), file) },
		func(_ cluster.Member, leader string) error {
			return fmt.Errorf("node %s leads the shard; import into an empty one, before any node starts on it", leader)
		})
}

// ForgetIn is [Runtime.ForgetWithReport] for a shard, whether or not a node runs on it.
func ForgetIn(ctx context.Context, shard Cluster, target ForgetTarget) (remnants []record.Remnant, err error) {
	err = visit(ctx, shard, "forget",
		func(term cluster.Term) error {
			s, err := store.OpenOn(ctx, term.Engine(), nil)
			if err != nil {
				return err
			}
			remnants, err = target.forget(ctx, s)
			return errors.Join(err, s.Close())
		},
		func(member cluster.Member, _ string) (err error) {
			remnants, err = forget.sendBy(ctx, member, "", target)
			return err
		})
	return remnants, err
}

// visit joins a shard for one job. It leads if no node does, and follows a leader that it has seen alive.
func visit(ctx context.Context, shard Cluster, errand string, lead func(cluster.Term) error, follow func(m cluster.Member, leader string) error) error {
	member, err := shard.Join(ctx, cluster.Self{Errand: errand, Log: zap.NewNop()})
	if err != nil {
		return err
	}
	defer member.Leave()
	for seen := map[string]time.Time{}; ; { // it ends within a lease: that is either renewed or lost
		term, err := member.Lead(ctx)
		if err != nil {
			return err
		} else if term != nil {
			defer term.Resign()
			return lead(term)
		}
		nodes, err := member.Nodes(ctx)
		if err != nil {
			return err
		}
		for _, n := range nodes {
			if before, known := seen[n.Name]; n.Leads && known && n.Seen.After(before) {
				return follow(member, n.Name)
			}
			seen[n.Name] = n.Seen
		}
		time.Sleep(100 * time.Millisecond)
	}
}
