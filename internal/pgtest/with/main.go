// Command with runs the command in its arguments beside a temporary PostgreSQL, whose URL is in
// GANGLION_TEST_POSTGRES.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
)

func main() {
	if len(os.Args) < 2 {
		log.Fatal("usage: with COMMAND [ARGUMENT...]")
	}
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func run(program string, args []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	cluster, err := pgtest.Launch("fsync=off", "full_page_writes=off", "wal_level=minimal", "max_wal_senders=0", "wal_init_zero=off",
		"max_connections=500", "max_locks_per_transaction=512")
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), pgtest.Variable+"="+cluster.URL())
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	return errors.Join(cmd.Run(), cluster.Remove())
}
