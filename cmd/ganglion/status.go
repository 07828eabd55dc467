package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
)

const statusTimeout = 30 * time.Second

func askStatus(ctx context.Context, host *admin.Client) (runtime.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status, err := host.Status(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the host did not answer within %s", statusTimeout)
	}
	status.Servers = flatten(status.Servers)
	return status, err
}

func (a *app) statusCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:   "status",
		Short: "Show the running host at a glance",
		Example: `  ganglion status
  ganglion status --json | jq .parked`,
		Args: arguments(0, 0),
		RunE: a.onHost(func(ctx context.Context, host *admin.Client, _ []string) error {
			s, err := askStatus(ctx, host)
			if err != nil {
				return err
			}
			return a.report(s, func() { a.showStatus(s) })
		}),
	})
}

func (a *app) showStatus(s runtime.Status) {
	parked, tokens := screen.Plain.Text("0"), screen.Plain.Text(fmt.Sprint(s.TokensToday))
	if s.Parked > 0 {
		parked = screen.Red.Text(fmt.Sprintf(`%d (see "ganglion parked")`, s.Parked))
	}
	if s.BudgetSpent {
		tokens = screen.Red.Text(fmt.Sprintf("%d: the budget is spent, and nothing wakes until midnight UTC", s.TokensToday))
	}
	rows := [][]any{{"state", screen.State(s.State)}}
	if s.Hold != "" {
		rows = append(rows, []any{"routing held", screen.Yellow.Text(s.Hold)})
	}
	a.out.Table(nil, append(rows, [][]any{
		{"up", span(time.Since(s.Started))},
		{"policy", policyName(s.Policy)},
		{"modules", list(s.Modules)},
		{"conversations", s.Conversations},
		{"in flight", fmt.Sprintf("%d to route, %d in a turn, %d to deliver", s.Backlog, s.Turns, s.Unsent)},
		{"parked", parked},
		{"tokens today", tokens},
	}...))
	a.out.Printf("\n")
	a.showServers(s.Servers)
}

func (a *app) serversCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:   "servers [SERVER]",
		Short: "Show each server's state, grant, tools, last error and stderr",
		Long:  "Show each server, or one with all that is kept of its stderr. With no host running, list those that are configured.",
		Example: `  ganglion servers
  ganglion servers discord`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeServer,
		RunE: a.onHost(func(ctx context.Context, host *admin.Client, args []string) error {
			servers, err := a.allServers(ctx, host)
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
			return a.report(servers, func() {
				a.showServers(servers)
				for _, s := range servers {
					a.showServer(s, stderrLines)
				}
			})
		}),
	})
}

// allServers adds the configured servers that the host does not have: those closed for good, or with no host all.
func (a *app) allServers(ctx context.Context, host *admin.Client) ([]mcpl.Status, error) {
	status, err := askStatus(ctx, host)
	outline, outlineErr := a.loader.LoadOutline(a.configPath)
	absent := mcpl.Status{State: "closed", LastError: `closed for good, or added since the last reload; "ganglion reload" connects it`}
	if errors.Is(err, admin.ErrNoHost) && outlineErr == nil {
		a.errs.Printf("No host is running.\n")
		absent = mcpl.Status{State: "stopped"}
	} else if err != nil {
		return nil, err
	}
	for _, absent.ID = range outline.Servers {
		if !slices.ContainsFunc(status.Servers, func(s mcpl.Status) bool { return s.ID == absent.ID }) {
			status.Servers = append(status.Servers, absent)
		}
	}
	return status.Servers, nil
}

func (a *app) showServers(servers []mcpl.Status) {
	var rows [][]any
	for _, s := range servers {
		pid, protocol := "-", cmp.Or(s.Protocol, "-")
		if s.PID != 0 {
			pid = strconv.Itoa(s.PID)
		}
		if s.Legacy {
			protocol += " (legacy)"
		}
		rows = append(rows, []any{s.ID, screen.State(s.State), pid, protocol, len(s.Tools), s.Channels, screen.Clip(s.LastError, 70)})
	}
	a.table("No servers.", []string{"SERVER", "STATE", "PID", "PROTOCOL", "TOOLS", "CHANNELS", "LAST ERROR"}, rows)
}

func (a *app) showServer(s mcpl.Status, stderrLines int) {
	var rows [][]any
	add := func(label string, text string) {
		if text != "" && text != "-" {
			rows = append(rows, []any{screen.Dim.Text("  " + label), text})
		}
	}
	add("grant", list(s.Grant))
	add("tools", list(s.Tools))
	add("last error", s.LastError)
	for _, line := range s.Stderr[max(0, len(s.Stderr)-stderrLines):] {
		add("stderr", line)
	}
	if len(rows) > 0 {
		a.out.Printf("\n%s\n", screen.Bold.Text(s.ID))
		a.out.Table(nil, rows)
	}
}

// table prints rows, or a sentence where there are none.
func (a *app) table(empty string, header []string, rows [][]any) {
	if len(rows) == 0 {
		a.out.Printf("%s\n", empty)
		return
	}
	a.out.Table(header, rows)
}
