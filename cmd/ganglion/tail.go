package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/internal/adminwire"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

func tailCommand(pr *printer, cfg *configFile) *cobra.Command {
	var kinds, known []string
	for _, kind := range trace.Kinds() {
		known = append(known, string(kind))
	}
	cmd := pr.jsonFlag(&cobra.Command{
		Use:   "tail [SERVER[/CHANNEL]]",
		Short: "Follow events as they happen",
		Long:  "Follow events as they happen, until interrupted or the host stops. With --json, each is one line.",
		Example: `  ganglion tail
  ganglion tail --kind routed,unrouted,parked slack/C042`,
		Args:              arguments(0, 1),
		ValidArgsFunction: completeServer(cfg),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			server, channel, _ := strings.Cut(strings.Join(args, ""), "/")
			var wanted []trace.Kind
			for _, kind := range kinds {
				if !slices.Contains(known, kind) {
					return fmt.Errorf("there are no events of the kind %q; choose from %s", kind, list(known))
				}
				wanted = append(wanted, trace.Kind(kind))
			}
			stream, err := host.Subscribe(ctx, wanted...)
			if err != nil {
				return err
			}
			defer stream.Close()
			pr.errs.Printf("%s\n", screen.Dim.Text("Following events; Ctrl-C ends it."))
			for {
				e, err := stream.Next()
				switch {
				case ctx.Err() != nil:
					return nil
				case errors.Is(err, io.EOF):
					pr.errs.Printf("The host has stopped.\n")
					return nil
				case err != nil:
					return fmt.Errorf("the host went away: %w", err)
				case e.Kind != adminwire.EventsDropped && (cmp.Or(server, e.Server) != e.Server || cmp.Or(channel, e.Channel) != e.Channel):
				case pr.json:
					if err := pr.out.JSONLine(e); err != nil {
						return err
					}
				default:
					showEvent(pr.out, e)
				}
			}
		}),
	})
	cmd.Flags().StringSliceVar(&kinds, "kind", nil, "show only events of these `KINDS`")
	_ = cmd.RegisterFlagCompletionFunc("kind", cobra.FixedCompletions(known, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func showEvent(out *screen.Screen, e trace.Event) {
	format := "%s %s"
	style := screen.Cyan
	if e.Error != "" || e.Kind == trace.Parked || e.Kind == adminwire.EventsDropped {
		style = screen.Red
	}
	args := []any{screen.Dim.Text(e.Time.Local().Format(time.TimeOnly)), style.Text(fmt.Sprintf("%-20s", e.Kind))}
	add := func(label, value string, limit int) {
		if value != "" && value != "0" && value != "0s" {
			format, args = format+" %s%s", append(args, screen.Dim.Text(label), screen.Clip(value, limit))
		}
	}
	add("", channelName(record.Channel{Server: e.Server, ID: e.Channel}), 80)
	add("id=", e.MessageID, 80)
	add("from=", cmp.Or(e.AuthorName, e.AuthorID), 40)
	add("timer=", e.Timer, 40)
	add("handover=", e.Handover, 64)
	add("module=", e.Module, 40)
	add("conversation=", fmt.Sprint(e.Conversation), 0)
	add("agent=", e.Agent, 40)
	add("tool=", e.Tool, 80)
	add("tokens=", fmt.Sprint(e.Usage.Total()), 0)
	add("duration=", e.Duration.Round(time.Millisecond).String(), 0)
	add("→ ", e.Outcome, 120)
	add("reason: ", e.Reason, 200)
	add("error: ", e.Error, 400)
	add("text: ", e.Text, 80)
	out.Printf(format+"\n", args...)
}
