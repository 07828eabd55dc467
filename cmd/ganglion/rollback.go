package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/internal/adminclient"
)

func rollbackCommand(pr *printer, cfg *configFile) *cobra.Command {
	var yes bool
	cmd := pr.jsonFlag(&cobra.Command{
		Use:   "rollback SERVER [FEATURE-SET CHECKPOINT]",
		Short: "List a server's checkpoints, or return it to one",
		Long: `With only a server, list its checkpoints. With a feature set and a checkpoint, ask the server to return to it.
A chat server may delete the messages that it has posted since. The host never does this by itself.`,
		Example: `  ganglion rollback discord
  ganglion rollback discord discord.messaging chk_7`,
		Args:              arguments(1, 3),
		ValidArgsFunction: completeServer(cfg),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			switch len(args) {
			case 1:
				return listCheckpoints(ctx, pr, host, args[0])
			case 2:
				return errors.New("name a checkpoint after the feature set")
			}
			if err := pr.confirm(ctx, yes, args[0]+" may delete what it has posted since "+args[2]); err != nil {
				return err
			}
			return pr.done(host.Rollback(ctx, args[0], args[1], args[2]), "Rolled %s back to %s.", args[1], args[2])
		}),
	})
	yesFlag(cmd, &yes)
	return cmd
}

func listCheckpoints(ctx context.Context, pr *printer, host *adminclient.Client, server string) error {
	checkpoints, err := host.Checkpoints(ctx, server)
	if err != nil {
		return err
	}
	return pr.report(checkpoints, func() {
		var rows [][]any
		for _, c := range checkpoints {
			row := []any{c.FeatureSet, c.ID, c.Parent}
			if c.Current {
				row = append(row, "current")
			}
			rows = append(rows, row)
		}
		pr.out.List(server+" has no checkpoints.", []string{"FEATURE SET", "CHECKPOINT", "PARENT"}, rows)
	})
}
