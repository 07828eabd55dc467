package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/mcpl/builtin"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

// builtins has this program serve each platform.
func builtins() map[string]config.Builtin {
	self, err := os.Executable()
	if err != nil {
		self = os.Args[0]
	}
	all := map[string]config.Builtin{}
	for _, p := range builtin.Platforms() {
		b := config.Builtin{Command: self}
		for _, v := range p.Variables {
			b.Env = append(b.Env, v.Name)
		}
		all[p.Name] = b
	}
	return all
}

func platformNames() (names []string) {
	for _, p := range builtin.Platforms() {
		names = append(names, p.Name)
	}
	return names
}

func serveCommand() *cobra.Command {
	var state string
	var shared bool
	cmd := &cobra.Command{
		Use:   "serve PLATFORM",
		Short: "Be a chat platform's MCPL server, on standard input and output",
		Long: `Be a chat platform's MCPL server, on standard input and output. "ganglion run" starts this by itself for a server
with the key builtin; other MCPL hosts can start it too. Its token comes from the environment.`,
		Example:   `  ganglion serve matrix --state matrix.db`,
		Args:      arguments(1, 1),
		ValidArgs: platformNames(),
		RunE: func(cmd *cobra.Command, args []string) error {
			platform, err := builtin.Find(args[0])
			if err != nil {
				return err
			}
			if screen.IsTerminal(os.Stdin) {
				return fmt.Errorf(`this command is for a host to start, and not for a terminal; to run the bot, use "ganglion add %s" and then "ganglion run"`, platform.Name)
			}
			return platform.Serve(cmd.Context(), state, shared)
		},
	}
	cmd.Flags().StringVar(&state, "state", "", "the `FILE` that keeps its place, so that it catches up after a restart")
	cmd.Flags().BoolVar(&shared, "shared", false, "keep its place with a Ganglion host too, for the next node of a cluster")
	return cmd
}
