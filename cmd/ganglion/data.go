package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/runtime"
)

func backupCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a consistent copy of the store",
		Long: `Write a consistent copy of the store to a new file, whether or not the host is running.
To restore it, copy it into an empty data directory as ganglion.db, or import it into an empty shard.`,
		Example: "  ganglion backup /backups/ganglion-$(date +%F).db",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := cfg.openStore(cmd.Context())
			if err != nil {
				return err
			}
			defer store.Close()
			return pr.done(store.Backup(cmd.Context(), args[0]), "Wrote %s.", args[0])
		},
	}
}

func importCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:   "import FILE",
		Short: "Copy a SQLite store into an empty shard",
		Long: `Copy a SQLite store or a backup, whole, into the shard that [cluster] names.
The shard must be empty, and no host may be running on it or on the file. The file stays as it is.`,
		Example: "  ganglion import data/ganglion.db",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			shard, err := cfg.cluster()
			if err != nil {
				return adviseInit(err)
			} else if shard == nil {
				return errors.New("the configuration has no [cluster] to import into; to restore a backup, copy it into an empty data directory as ganglion.db")
			}
			return pr.done(runtime.Import(cmd.Context(), shard, args[0]), "Imported %s.", args[0])
		},
	}
}
