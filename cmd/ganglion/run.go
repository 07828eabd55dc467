package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/host"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/logging"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
)

func runCommand(pr *printer, cfg *configFile) *cobra.Command {
	var watch bool
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Serve the configuration",
		Long:  "Serve the configuration. SIGHUP reloads it. SIGINT or SIGTERM stops within ten seconds, and loses nothing.",
		Example: `  ganglion run
  ganglion run --watch --config /etc/ganglion/ganglion.toml`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Neither a hangup during the load nor a log reader that goes away may end the process. Ignoring the
			// signals would do that too, but servers would inherit it.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP, syscall.SIGPIPE)
			log := logging.New(pr.errs, screen.IsTerminal(os.Stderr))
			opts := host.Options{Load: cfg.load, Log: log, Redactor: cfg.redactor}
			if watch {
				opts.Watch = cfg.loader.Sources
			}
			h, err := host.New(opts)
			if err != nil {
				return err
			}
			h.ReloadOnHangup()
			return h.Run(cmd.Context(), func(ctx context.Context) error {
				log.Info("ready", zap.String("version", programVersion()), zap.String("data_dir", h.Config().Dir))
				<-ctx.Done()
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&watch, "watch", false, "reload when the configuration, a file that it names or a guest changes")
	return cmd
}
