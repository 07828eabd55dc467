// Ganglion keeps LLM agents alive on chat channels and event feeds. Run "ganglion help" for its commands.
//
// This package is flags, signals and printing. It reaches the runtime through the public API alone. Each command is
// a function that is given what it uses: a [printer], and the [configFile], by which it finds the host or the store.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // for the timezone key, on machines that have no zone files

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
)

func main() {
	// A second signal changes nothing: a stop is bounded, and cutting it short would leave servers behind.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	redactor := new(admin.Redactor)
	pr := newPrinter(redactor)
	if err := rootCommand(pr, newConfigFile(redactor)).ExecuteContext(ctx); err != nil {
		pr.errs.Printf("%s %s\n", screen.Red.Text("ganglion:"), screen.Block(err.Error(), "  "))
		os.Exit(1)
	}
}

func rootCommand(pr *printer, cfg *configFile) *cobra.Command {
	cobra.EnableCommandSorting = false
	root := &cobra.Command{
		Use:   "ganglion",
		Short: "Keep LLM agents alive on chat channels and event feeds",
		Example: `  ganglion chat            # try it, with nothing set up
  ganglion init            # write a configuration
  ganglion add telegram    # connect a bot
  ganglion run             # serve it
  ganglion explain m-42    # why did it not answer?`,
		Version:       programVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(usageError)
	root.PersistentFlags().StringVarP(&cfg.path, "config", "c", defaultConfigPath, "the configuration `FILE`")
	_ = root.MarkPersistentFlagFilename("config", "toml")
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, command := range commands {
			command.GroupID = id
			root.AddCommand(command)
		}
	}
	group("start", "Starting:",
		chatCommand(pr, cfg),
		initCommand(pr, cfg),
		addCommand(pr, cfg),
		checkCommand(pr, cfg),
		runCommand(pr, cfg),
		serveCommand(),
	)
	group("see", "Seeing what happened:",
		statusCommand(pr, cfg),
		serversCommand(pr, cfg),
		messagesCommand(pr, cfg),
		explainCommand(pr, cfg),
		tailCommand(pr, cfg),
		conversationsCommand(pr, cfg),
		historyCommand(pr, cfg),
		parkedCommand(pr, cfg),
		usageCommand(pr, cfg),
		schedulesCommand(pr, cfg),
	)
	group("act", "Acting on the running host:",
		withTimeout(reloadCommand(pr, cfg)),
		withTimeout(reconnectCommand(pr, cfg)),
		withTimeout(quiesceCommand(pr, cfg)),
		withTimeout(resumeCommand(pr, cfg)),
		withTimeout(retryCommand(pr, cfg)),
		withTimeout(sendCommand(pr, cfg)),
		withTimeout(abortCommand(pr, cfg)),
		withTimeout(rollbackCommand(pr, cfg)),
	)
	group("login", "Logging in to servers:",
		loginCommand(pr, cfg),
		logoutCommand(pr, cfg),
	)
	group("people", "Letting people in:",
		peopleCommand(pr, cfg),
		withTimeout(pairCommand(pr, cfg)),
		withTimeout(unpairCommand(pr, cfg)),
	)
	group("approvals", "Approving tool calls:",
		approvalsCommand(pr, cfg),
		withTimeout(approveCommand(pr, cfg)),
		withTimeout(denyCommand(pr, cfg)),
	)
	group("undo", "Taking back:",
		withTimeout(undoCommand(pr, cfg)),
		withTimeout(redoCommand(pr, cfg)),
		withTimeout(checkoutCommand(pr, cfg)),
		withTimeout(hideCommand(pr, cfg)),
		branchesCommand(pr, cfg),
		marksCommand(pr, cfg),
	)
	group("data", "Looking after data:",
		backupCommand(pr, cfg),
		importCommand(pr, cfg),
		forgetCommand(pr, cfg),
	)
	group("guests", "Writing policies and modules:",
		guestCommand(pr, cfg),
		replayCommand(pr, cfg),
	)
	root.AddCommand(versionCommand(pr))
	return root
}
