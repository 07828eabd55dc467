package manual_test

import (
	"context"
	"errors"
	"os"

	"github.com/ganglion-rt/ganglion/inspect"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model/echo"
	"github.com/ganglion-rt/ganglion/runtime/postgres"
)

// It has no output to check, since it needs a database.
func Example_cluster() {
	ctx, agents := context.Background(), []runtime.Agent{{Name: "helper", Model: echo.New()}}
	shard, err := postgres.New(postgres.Options{Database: os.Getenv("DATABASE_URL"), Name: "support"})
	must(err)
	must(runtime.Import(ctx, shard, "backup.db"))
	rt, err := runtime.New(runtime.Config{Cluster: shard, Agents: agents})
	must(err)
	must(rt.Start(ctx))
	if _, err := rt.Retry(ctx); errors.Is(err, runtime.ErrLeaderLost) {
		_, err = rt.Retry(ctx)
		must(err)
	}
	must(rt.Stop(ctx))

	_, err = runtime.ForgetIn(ctx, shard, runtime.ForgetTarget{Author: "app/user-1"})
	must(err)
	records, err := inspect.OpenCluster(ctx, shard)
	must(err)
	must(records.Close())
}
