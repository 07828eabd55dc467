package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap/zapcore"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/chat"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/host"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/logging"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

func chatCommand(pr *printer, cfg *configFile) *cobra.Command {
	var verbose bool
	cmd := &cobra.Command{
		Use:   "chat",
		Short: "Talk to the runtime in the terminal",
		Long: `Run the configuration, and talk to it. Plain lines are direct messages; "/join #name" moves to a channel, where
"@name" mentions the agent. A changed configuration or guest is loaded at once.

With no configuration it keeps nothing, and uses the bundled policy and the model that ANTHROPIC_API_KEY or
OPENAI_API_KEY gives, or else the echo model. With piped input, stdout carries only replies.`,
		Example: `  ganglion chat
  echo "What is on call today?" | ganglion chat`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			// A closed window or pipe must stop the servers too.
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGHUP, syscall.SIGPIPE)
			defer stop()
			load, watch := cfg.load, cfg.loader.Sources
			if _, err := os.Stat(cfg.path); errors.Is(err, fs.ErrNotExist) && !cmd.Flags().Changed("config") {
				scratch, err := os.MkdirTemp("", "ganglion-")
				if err != nil {
					return err
				}
				defer os.RemoveAll(scratch)
				m, err := hostedModel(ctx, pr)
				if err != nil {
					return err
				}
				text := starter(m)
				watch, load = nil, func() (*config.File, error) {
					return cfg.parse(filepath.Join(scratch, defaultConfigPath), text)
				}
				pr.errs.Printf("There is no %s here, so this uses the bundled policy and keeps nothing.\n", cfg.path)
			}
			terminal := chat.NewTerminal(pr.out, pr.errs)
			defer terminal.Close()
			h, err := host.New(host.Options{
				Load: quiet(load, verbose), Watch: watch, Redactor: cfg.redactor,
				Log: logging.New(terminal.Notes, true, chat.Said...),
			})
			if err != nil {
				return err
			}
			err = h.Run(ctx, chat.New(h.Runtime, h.Config, terminal).Run)
			if errors.Is(err, runtime.ErrLocked) {
				err = fmt.Errorf("%w\ntalk to that host with \"ganglion send --wait\", or stop it first", err)
			}
			return err
		},
	}
	cmd.Flags().BoolVarP(&verbose, "verbose", "v", false, "show the whole log, and not only warnings")
	return cmd
}

// quiet keeps the log from drowning a conversation.
func quiet(load func() (*config.File, error), verbose bool) func() (*config.File, error) {
	return func() (*config.File, error) {
		file, err := load()
		if err == nil && !verbose {
			file.Log = config.Log{Level: max(file.Log.Level, zapcore.WarnLevel)}
		}
		return file, err
	}
}
