package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/internal/duration"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// onHost makes a command of an action on the running host.
func onHost(cfg *configFile, do func(ctx context.Context, host *adminclient.Client, args []string) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		dir, err := cfg.dataDir()
		if err != nil {
			return err
		}
		if err = do(cmd.Context(), adminclient.New(dir), args); errors.Is(err, adminclient.ErrNoHost) {
			return fmt.Errorf("%w; start one with \"ganglion run\"", err)
		}
		return err
	}
}

type runFunc = func(*cobra.Command, []string) error

// records is the part of a store's reader that a running host also serves.
type records interface {
	Explain(ctx context.Context, id string) ([]record.Story, error)
	Messages(ctx context.Context, filter record.MessageFilter) (record.Found, error)
	Conversations(ctx context.Context, filter record.ConversationFilter) ([]record.Conversation, error)
	History(ctx context.Context, conversation int64, page record.Page) ([]record.Entry, error)
	Branches(ctx context.Context, conversation int64) ([]record.Branch, error)
	MarkRequests(ctx context.Context) ([]record.MarkRequest, error)
	Parked(ctx context.Context, page record.Page) ([]record.Parked, error)
	Approvals(ctx context.Context) ([]record.Approval, error)
	People(ctx context.Context) ([]record.Person, error)
	Usage(ctx context.Context, since time.Time) ([]record.Usage, error)
	UsageBy(ctx context.Context, by record.UsageKey, since time.Time) ([]record.Usage, error)
}

// hostPatience is how long a reading command waits for a host before it reads the store by itself.
const hostPatience = 3 * time.Second

// onRecords makes a command that reads. It asks the host when one answers, since only that knows all of its secrets.
func onRecords(cfg *configFile, do func(ctx context.Context, r records, args []string) error) runFunc {
	return onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
		brief, cancel := context.WithTimeout(ctx, hostPatience)
		defer cancel()
		if _, err := host.Status(brief); err == nil {
			return do(ctx, host, args)
		}
		store, err := cfg.openStore(ctx)
		if err != nil {
			return err
		}
		defer store.Close()
		return do(ctx, store, args)
	})
}

// withTimeout gives a command a --timeout, since a host that is stuck or suspended still takes a connection.
func withTimeout(cmd *cobra.Command) *cobra.Command {
	run := cmd.RunE
	limit := cmd.Flags().String("timeout", "15m", "stop waiting for the host after this `duration`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		timeout, err := duration.Parse(*limit)
		if err != nil {
			return usageError(cmd, fmt.Errorf("--timeout: %w", err))
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
		defer cancel()
		cmd.SetContext(ctx)
		err = run(cmd, args)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("the host did not finish within %s; \"ganglion status\" shows where it stands", timeout)
		}
		return err
	}
	return cmd
}
