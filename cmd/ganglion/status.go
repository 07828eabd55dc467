package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/runtime"
)

const statusTimeout = 30 * time.Second

func askStatus(ctx context.Context, host *adminclient.Client) (runtime.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	status, err := host.Status(ctx)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("the host did not answer within %s", statusTimeout)
	}
	status.Servers = orEmpty(status.Servers)
	return status, err
}

func statusCommand(pr *printer, cfg *configFile) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:   "status",
		Short: "Show the running host at a glance",
		Example: `  ganglion status
  ganglion status --json | jq .parked`,
		Args: arguments(0, 0),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, _ []string) error {
			s, err := askStatus(ctx, host)
			if err != nil {
				return err
			}
			return pr.report(s, func() { showStatus(pr.out, s) })
		}),
	})
}

func showStatus(out *screen.Screen, s runtime.Status) {
	parked, tokens := screen.Plain.Text("0"), screen.Plain.Text(fmt.Sprint(s.TokensToday))
	if s.Parked > 0 {
		parked = screen.Red.Text(fmt.Sprintf(`%d (see "ganglion parked")`, s.Parked))
	}
	if s.BudgetSpent {
		tokens = screen.Red.Text(fmt.Sprintf("%d: the budget is spent, and nothing wakes until midnight UTC", s.TokensToday))
	}
	rows := [][]any{{"state", screen.State(s.State)}}
	switch {
	case s.Store == runtime.StoreOK || s.Store == "":
	case s.NoLeader:
		out.Table(nil, slices.Concat(rows, [][]any{{"store", screen.Red.Text(s.Store)}}, nodeRows(s), warningRows(s)))
		return
	default:
		rows = append(rows, []any{"store", screen.Red.Text("writes fail, so messages are refused; is the disk full? " + s.Store)})
	}
	rows = append(rows, nodeRows(s)...)
	if s.Hold != "" {
		rows = append(rows, []any{"routing held", screen.Yellow.Text(s.Hold)})
	}
	for _, m := range s.Models {
		state := screen.Plain.Text(string(m.State))
		if m.State != runtime.ModelOK {
			state = screen.Red.Text(fmt.Sprintf("%s: %s", m.State, m.Cause))
		}
		rows = append(rows, []any{"model " + m.Name, state})
	}
	rows = append(rows, [][]any{
		{"up", span(time.Since(s.Started))},
		{"policy", policyName(s.Policy)},
		{"modules", list(s.Modules)},
		{"conversations", s.Conversations},
		{"in flight", fmt.Sprintf("%d to route, %d in a turn, %d to deliver", s.Backlog, s.Turns, s.Unsent)},
		{"parked", parked},
		{"tokens today", tokens},
	}...)
	if s.Approvals > 0 {
		rows = append(rows, []any{"await approval", screen.Yellow.Text(fmt.Sprintf(`%d (see "ganglion approvals")`, s.Approvals))})
	}
	if s.CostToday != nil {
		rows = append(rows, []any{"cost today", money(s.CostToday)})
	}
	out.Table(nil, append(rows, warningRows(s)...))
	out.Printf("\n")
	showServers(out, s.Servers)
}

func nodeRows(s runtime.Status) (rows [][]any) {
	for _, n := range s.Nodes {
		about := n.State + ", version " + n.Version
		if n.Self {
			about += " (this node)"
		}
		rows = append(rows, []any{"node " + n.Name, about})
	}
	return rows
}

func warningRows(s runtime.Status) (rows [][]any) {
	for _, warning := range s.Warnings {
		rows = append(rows, []any{"warning", screen.Yellow.Text(warning)})
	}
	return rows
}
