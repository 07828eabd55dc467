package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a consistent copy of the store",
		Long: `Write a consistent copy of the store to a new file, whether or not the host is running.
To restore it, copy it into an empty data directory as ganglion.db.`,
		Example: "  ganglion backup /backups/ganglion-$(date +%F).db",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := a.openStore()
			if err != nil {
				return err
			}
			defer store.Close()
			return a.done(store.Backup(cmd.Context(), args[0]), "Wrote %s.", args[0])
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
