// Ganglion keeps LLM agents alive on chat channels and event feeds. Run "ganglion help" for its commands.
//
// This package is flags, signals and printing. It reaches the runtime through the public API alone.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	_ "time/tzdata" // for the timezone key, on machines that have no zone files

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
)

func main() {
	// A second signal changes nothing: a stop is bounded, and cutting it short would leave servers behind.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	a := newApp()
	if err := a.rootCommand().ExecuteContext(ctx); err != nil {
		a.errs.Printf("%s %s\n", screen.Red.Text("ganglion:"), screen.Block(err.Error(), "  "))
		os.Exit(1)
	}
}

func (a *app) rootCommand() *cobra.Command {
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
	root.PersistentFlags().StringVarP(&a.configPath, "config", "c", defaultConfigPath, "the configuration `FILE`")
	_ = root.MarkPersistentFlagFilename("config", "toml")
	group := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, command := range commands {
			command.GroupID = id
			root.AddCommand(command)
		}
	}
	group("start", "Starting:", a.chatCommand(), a.initCommand(), a.addCommand(), a.checkCommand(), a.runCommand(), a.serveCommand())
	group("see", "Seeing what happened:", a.statusCommand(), a.serversCommand(), a.messagesCommand(), a.explainCommand(), a.tailCommand(),
		a.conversationsCommand(), a.historyCommand(), a.parkedCommand(), a.usageCommand(), a.schedulesCommand())
	group("act", "Acting on the running host:", bounded(a.reloadCommand(), a.reconnectCommand(), a.quiesceCommand(),
		a.resumeCommand(), a.retryCommand(), a.sendCommand(), a.abortCommand(), a.rollbackCommand())...)
	group("login", "Logging in to servers:", a.loginCommand(), a.logoutCommand())
	group("people", "Letting people in:", append([]*cobra.Command{a.peopleCommand()}, bounded(a.pairCommand(), a.unpairCommand())...)...)
	group("approvals", "Approving tool calls:", append([]*cobra.Command{a.approvalsCommand()}, bounded(a.approveCommand(), a.denyCommand())...)...)
	group("undo", "Taking back:", append(bounded(a.undoCommand(), a.redoCommand(), a.checkoutCommand(), a.hideCommand()),
		a.branchesCommand(), a.marksCommand())...)
	group("data", "Looking after data:", a.backupCommand(), a.importCommand(), a.forgetCommand())
	group("guests", "Writing policies and modules:", a.guestCommand(), a.replayCommand())
	root.AddCommand(a.versionCommand())
	return root
}
