package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/mcpl"
)

func serversCommand(pr *printer, cfg *configFile) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:   "servers [SERVER]",
		Short: "Show each server's state, grant, tools, last error and stderr",
		Long:  "Show each server, or one with all that is kept of its stderr. With no host running, list those that are configured.",
		Example: `  ganglion servers
  ganglion servers discord`,
		Args:              arguments(0, 1),
		ValidArgsFunction: completeServer(cfg),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			servers, err := allServers(ctx, pr.errs, cfg, host)
			if err != nil {
				return err
			}
			stderrLines := 5
			if len(args) == 1 {
				if servers = slices.DeleteFunc(servers, func(s mcpl.Status) bool { return s.ID != args[0] }); len(servers) == 0 {
					return fmt.Errorf("there is no server %q", args[0])
				}
				stderrLines = len(servers[0].Stderr)
			}
			return pr.report(servers, func() {
				showServers(pr.out, servers)
				for _, s := range servers {
					showServer(pr.out, s, stderrLines)
				}
			})
		}),
	})
}

// allServers adds the configured servers that the host does not have: those closed for good, or with no host all.
func allServers(ctx context.Context, errs *screen.Screen, cfg *configFile, host *adminclient.Client) ([]mcpl.Status, error) {
	status, err := askStatus(ctx, host)
	outline, outlineErr := cfg.outline()
	absent := mcpl.Status{State: "closed", LastError: `closed for good, or new; "ganglion reload" connects it`}
	if errors.Is(err, adminclient.ErrNoHost) && outlineErr == nil {
		errs.Printf("No host is running.\n")
		absent = mcpl.Status{State: "stopped"}
	} else if err != nil {
		return nil, err
	}
	for _, absent.ID = range outline.Servers {
		absent.Grant, absent.Tools = []string{}, []string{}
		if !slices.ContainsFunc(status.Servers, func(s mcpl.Status) bool { return s.ID == absent.ID }) {
			server := absent
			if cause := status.Closed[server.ID]; cause != "" {
				server.LastError = cause + `; "ganglion reload" connects it again`
			}
			status.Servers = append(status.Servers, server)
		}
	}
	return status.Servers, nil
}

func showServers(out *screen.Screen, servers []mcpl.Status) {
	var rows [][]any
	for _, s := range servers {
		pid, protocol, problem := "-", "-", ""
		if s.State != mcpl.StateConnected {
			problem = s.LastError
		}
		if s.PID != 0 {
			pid = strconv.Itoa(s.PID)
		}
		if s.MCPL != "" {
			protocol = "MCPL " + s.MCPL
		} else if s.Protocol != "" {
			protocol = "MCP " + s.Protocol
		}
		if s.Legacy {
			protocol += " (legacy)"
		}
		rows = append(rows, []any{s.ID, screen.State(s.State), pid, protocol, len(s.Tools), s.Channels, screen.Clip(problem, 200)})
	}
	out.List("No servers.", []string{"SERVER", "STATE", "PID", "PROTOCOL", "TOOLS", "CHANNELS", "PROBLEM"}, rows)
}

func showServer(out *screen.Screen, s mcpl.Status, stderrLines int) {
	var rows [][]any
	add := func(label string, text string) {
		if text != "" && text != "-" {
			rows = append(rows, []any{screen.Dim.Text("  " + label), text})
		}
	}
	add("software", s.Software)
	add("url", cmp.Or(s.ResolvedURL, s.URL))
	if !s.Since.IsZero() {
		add("connected", ago(s.Since))
	}
	add("receipt", s.Receipt)
	add("grant", list(s.Grant))
	add("denied", list(s.Denied))
	for _, set := range s.FeatureSets {
		if !set.Enabled {
			add("disabled", set.Name+": "+set.Reason)
		}
	}
	for _, warning := range s.Warnings {
		add("warning", warning)
	}
	add("tools", list(s.Tools))
	add("last error", s.LastError)
	for _, line := range s.Stderr[max(0, len(s.Stderr)-stderrLines):] {
		add("stderr", line)
	}
	if len(rows) > 0 {
		out.Printf("\n%s\n", screen.Bold.Text(s.ID))
		out.Table(nil, rows)
	}
}
