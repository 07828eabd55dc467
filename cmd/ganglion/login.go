package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/mcpl"
)

func loginCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:   "login SERVER",
		Short: "Log in to an MCP server with OAuth",
		Long: `Print an address to open in a browser, and wait up to ten minutes for the answer. The browser may be on another
machine. The tokens are kept in the data directory, and a running host connects with them by itself.`,
		Example:           "  ganglion login tickets",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeServer(cfg),
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := cfg.load()
			if err != nil {
				return err
			}
			servers := file.Runtime.Servers
			i := slices.IndexFunc(servers, func(s mcpl.Server) bool { return s.ID == args[0] })
			if i < 0 {
				return fmt.Errorf("there is no server %q in %s", args[0], cfg.path)
			}
			return pr.done(mcpl.Login(cmd.Context(), file.Runtime.Dir, servers[i], promptLogin(pr.errs)), "Logged in to %s.", args[0])
		},
	}
}

func promptLogin(errs *screen.Screen) func(address string, paste func(string) error) {
	return func(address string, paste func(string) error) {
		errs.Printf("Open this address in a browser:\n\n")
		fmt.Println(address) // not through the redactor, which could break it; it is printable ASCII
		errs.Printf("\nIf the browser is on another machine, it ends at a page that does not load. Paste that page's address here.\n")
		go func() {
			for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
				if strings.TrimSpace(lines.Text()) == "" {
					continue
				}
				err := paste(lines.Text())
				if err == nil {
					return
				}
				errs.Printf("Try again: %v\n", err)
			}
		}()
	}
}

func logoutCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:               "logout SERVER",
		Short:             "Delete the tokens of a login",
		Long:              "Delete a server's OAuth tokens. A running host stops using them at once. The service itself is not told.",
		Example:           "  ganglion logout tickets",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeServer(cfg),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := cfg.dataDir()
			if err != nil {
				return err
			}
			had, err := mcpl.Logout(cmd.Context(), dir, args[0])
			if err == nil && !had {
				return pr.done(nil, "There is no login to %s.", args[0])
			}
			return pr.done(err, "Logged out of %s.", args[0])
		},
	}
}
