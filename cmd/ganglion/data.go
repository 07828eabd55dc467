package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/runtime"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a consistent copy of the store",
		Long: `Write a consistent copy of the store to a new file, whether or not the host is running.
To restore it, copy it into an empty data directory as ganglion.db, or import it into an empty shard.`,
		Example: "  ganglion backup /backups/ganglion-$(date +%F).db",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := a.openStore(cmd.Context())
			if err != nil {
				return err
			}
			defer store.Close()
			return a.done(store.Backup(cmd.Context(), args[0]), "Wrote %s.", args[0])
		},
	}
}

func (a *app) importCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Copy a SQLite store into an empty shard",
		Long: `Copy a SQLite store or a backup, whole, into the shard that [cluster] names.
The shard must be empty, and no host may be running on it or on the file. The file stays as it is.`,
		Example: "  ganglion import data/ganglion.db",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			_, _ = a.load() // for whichever secrets this environment can resolve
			shard, err := a.loader.LoadCluster(a.configPath)
			if err != nil {
				return adviseInit(err)
			} else if shard == nil {
				return errors.New("the configuration has no [cluster] to import into; to restore a backup, copy it into an empty data directory as ganglion.db")
			}
			return a.done(runtime.Import(cmd.Context(), shard, args[0]), "Imported %s.", args[0])
		},
	}
}

func yesFlag(cmd *cobra.Command, yes *bool) {
	cmd.Flags().BoolVarP(yes, "yes", "y", false, "on a terminal, do not ask first")
}

// confirm asks a person before what cannot be undone. A script is taken at its word.
func (a *app) confirm(ctx context.Context, yes bool, consequence string) error {
	if yes || !screen.IsTerminal(os.Stdin) {
		return nil
	}
	a.errs.Printf("%s. Go on? [y/N] ", consequence)
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case answer := <-answers:
		if answer == "y" || answer == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was changed")
}
