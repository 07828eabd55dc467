package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/internal/adminwire"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func reloadCommand(pr *printer, cfg *configFile) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:   "reload",
		Short: "Apply the configuration as it is now",
		Long: `Have the host read its configuration again, with its own environment. What is unchanged keeps running, and a
configuration that does not load changes nothing.`,
		Example: "  ganglion reload",
		Args:    arguments(0, 0),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, _ []string) error {
			r, err := host.Reload(ctx)
			if err != nil {
				return err
			}
			return pr.report(r, func() {
				for _, warning := range r.Warnings {
					pr.warn("%s", warning)
				}
				pr.out.Table(nil, [][]any{
					{"changed", list(r.Changed)}, {"added", list(r.Added)}, {"removed", list(r.Removed)}, {"kept", list(r.Kept)},
				})
			})
		}),
	})
}

func reconnectCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:               "reconnect SERVER",
		Short:             "End a server's process or connection, and launch a new one",
		Example:           "  ganglion reconnect discord",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeServer(cfg),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			return pr.done(host.Reconnect(ctx, args[0]), "Launched %s again.", args[0])
		}),
	}
}

func quiesceCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:     "quiesce",
		Short:   "Store what arrives, but start no turns",
		Long:    "Store what arrives without routing it, and wait for running turns to finish. It lasts until resume, across restarts.",
		Example: "  ganglion quiesce",
		Args:    arguments(0, 0),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, _ []string) error {
			return pr.done(host.Quiesce(ctx), `Quiesced. Messages are stored, and wait for "ganglion resume".`)
		}),
	}
}

func resumeCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:     "resume",
		Short:   "End a quiesce, and route what has waited",
		Example: "  ganglion resume",
		Args:    arguments(0, 0),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, _ []string) error {
			return pr.done(host.Resume(ctx), "Resumed.")
		}),
	}
}

func retryCommand(pr *printer, cfg *configFile) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:     "retry",
		Short:   "Try again everything that is parked",
		Example: "  ganglion parked && ganglion retry",
		Args:    arguments(0, 0),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, _ []string) error {
			n, err := host.Retry(ctx)
			if err != nil {
				return err
			}
			return pr.report(map[string]int{"retried": n}, func() { pr.out.Printf("Retrying %s.\n", count(n, "item", "items")) })
		}),
	})
}

func abortCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:               "abort CONVERSATION",
		Short:             "End a conversation's running turn, and cancel its calls that wait for approval",
		Example:           "  ganglion abort 12\n  ganglion abort slack/D024",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeConversation(cfg),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			id, err := findConversation(ctx, host, args[0])
			if err != nil {
				return err
			}
			if err = host.Abort(ctx, id); errors.Is(err, record.ErrNotFound) {
				return fmt.Errorf("conversation %d has no running turn, and no call that waits for approval", id)
			}
			return pr.done(err, "Aborted what conversation %d was doing.", id)
		}),
	}
}

func sendCommand(pr *printer, cfg *configFile) *cobra.Command {
	var m adminwire.Message
	var ambient bool
	cmd := pr.jsonFlag(&cobra.Command{
		Use:   "send SERVER/CHANNEL TEXT...",
		Short: "Give the agent a message, as if it came from a channel",
		Long: `Admit a message as if it came from a server's channel, and print its id. It mentions the agent, is routed like
any other, and its reply is posted on that channel.`,
		Example: `  ganglion send slack/C042 "Summarise the night's alerts"
  ganglion send --wait --ambient slack/C042 "Would this wake you?"`,
		Args: arguments(2, -1),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			channel, err := parseChannel(args[0])
			if err != nil {
				return err
			}
			m.Server, m.Channel, m.Text, m.Mention = channel.Server, channel.ID, strings.Join(args[1:], " "), !ambient
			noteDelay(ctx, pr.errs, host, m.Server)
			sent, err := host.Send(ctx, m)
			if err != nil {
				return err
			}
			return pr.report(sent, func() {
				if !m.Wait {
					pr.out.Printf("%s\n", sent.ID)
					return
				}
				pr.errs.Printf("%s %s: %s\n", sent.ID, screen.State(sent.Outcome), sent.Why)
				if sent.Reply != "" {
					pr.out.Printf("%s\n", screen.Block(sent.Reply, ""))
				}
			})
		}),
	})
	cmd.Flags().BoolVar(&m.Wait, "wait", false, "wait for the outcome, and print the reply")
	cmd.Flags().BoolVar(&ambient, "ambient", false, "do not mention the agent")
	cmd.Flags().StringVar(&m.Author, "author", "operator", "who it is from")
	cmd.Flags().StringVar(&m.Thread, "thread", "", "the `ID` of its thread")
	return cmd
}

// noteDelay says what a message for a server is going to wait for, so that send --wait does not seem to hang.
func noteDelay(ctx context.Context, errs *screen.Screen, host *adminclient.Client, server string) {
	status, err := askStatus(ctx, host)
	if err != nil {
		return // the send reports it
	}
	note := screen.Yellow.Text("note:")
	if status.State == runtime.StateQuiesced {
		errs.Printf("%s the host is quiesced, so the message waits for \"ganglion resume\"\n", note)
	}
	for _, s := range status.Servers {
		if s.ID == server && s.State != mcpl.StateConnected {
			errs.Printf("%s %s is not connected, so a reply waits for it: %s\n", note, server, cmp.Or(s.LastError, string(s.State)))
		}
	}
}
