package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/duration"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// parseSince reads a date, a time, or how long ago. Nothing means the beginning.
func parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if d, err := duration.Parse(text); err == nil {
		return time.Now().UTC().Add(-d), nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339} {
		if t, err := time.Parse(layout, text); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("--since takes a duration such as 12h, 7d or 2w, or a date such as 2026-01-31, and not %q", text)
}

func usageCommand(pr *printer, cfg *configFile) *cobra.Command {
	var since, by string
	cmd := pr.jsonFlag(&cobra.Command{
		Use:   "usage",
		Short: "Show the tokens used and their cost, by day (UTC), agent and model",
		Example: `  ganglion usage
  ganglion usage --by author
  ganglion usage --since 2026-01-01 --json`,
		Args: arguments(0, 0),
		RunE: onRecords(cfg, func(ctx context.Context, r records, _ []string) error {
			start, err := parseSince(since)
			if err != nil {
				return err
			}
			var days []record.Usage
			if by == "" {
				days, err = r.Usage(ctx, start)
			} else {
				days, err = r.UsageBy(ctx, record.UsageKey(by), start)
			}
			if err != nil {
				return err
			}
			return pr.report(orEmpty(days), func() { showUsage(pr.out, days, by) })
		}),
	})
	cmd.Flags().StringVar(&since, "since", "30d", "start at this date, or this long ago")
	cmd.Flags().StringVar(&by, "by", "", "sum up by agent, model, author or channel")
	return cmd
}

func showUsage(out *screen.Screen, list []record.Usage, by string) {
	var total record.Usage
	for _, u := range list {
		total.Requests, total.Usage = total.Requests+u.Requests, total.Add(u.Usage)
		if u.Cost != nil {
			total.Cost = cmp.Or(total.Cost, new(float64))
			*total.Cost += *u.Cost
		}
	}
	head := []string{strings.ToUpper(by)}
	if by == "" {
		head = []string{"DAY", "AGENT", "MODEL"}
	}
	head = append(head, "REQUESTS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE")
	if total.Cost != nil {
		head = append(head, "COST")
	}

	var rows [][]any
	add := func(name screen.Text, u record.Usage) {
		row := []any{name}
		if by == "" {
			row = append(row, u.Agent, u.Model)
		}
		rows = append(rows, append(row, u.Requests, u.Input, u.Output, u.CacheRead, u.CacheWrite, money(u.Cost))[:len(head)])
	}
	for _, u := range list {
		add(screen.Plain.Text(cmp.Or(u.Day, u.Agent, u.Model, u.Author, u.Channel, "(none)")), u)
	}
	if len(list) > 1 {
		add(screen.Bold.Text("total"), total)
	}
	out.List("No model was asked in that time.", head, rows)
}

// money has four decimals, since a turn often costs less than a hundredth.
func money(cost *float64) string {
	if cost == nil {
		return "-"
	}
	return fmt.Sprintf("%.4f", *cost)
}
