package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func readParked(ctx context.Context, r records, page record.Page) (items []record.Parked, next int64, err error) {
	return gatherOldestFirst(page, func(p record.Parked) int64 { return p.ID },
		func(p record.Page) ([]record.Parked, error) { return r.Parked(ctx, p) })
}

func parkedCommand(pr *printer, cfg *configFile) *cobra.Command {
	cmd := parkedListCommand(pr, cfg, "parked", "List, or discard, what waits for a retry")
	cmd.Example += "\n  ganglion parked discard 3 4"
	cmd.AddCommand(parkedListCommand(pr, cfg, "list", "List what waits for a retry"), discardCommand(pr, cfg))
	return cmd
}

func parkedListCommand(pr *printer, cfg *configFile, use, short string) *cobra.Command {
	var page record.Page
	return pageFlags(pr.jsonFlag(&cobra.Command{
		Use:     use,
		Short:   short,
		Example: "  ganglion parked",
		Args:    arguments(0, 0),
		RunE: onRecords(cfg, func(ctx context.Context, r records, _ []string) error {
			items, next, err := readParked(ctx, r, page)
			if err != nil {
				return err
			}
			defer pr.noteMore(next)
			return pr.report(items, func() {
				var rows [][]any
				for _, p := range items {
					rows = append(rows, []any{
						p.ID, p.Kind, ago(p.Time), screen.Clip(channelName(p.Channel), 40), screen.Clip(cmp.Or(p.MessageID, "-"), 40),
						screen.Clip(p.Text, 30), screen.Clip(p.Cause, 160),
					})
				}
				pr.out.List("Nothing is parked.", []string{"ID", "KIND", "PARKED", "CHANNEL", "MESSAGE", "TEXT", "CAUSE"}, rows)
			})
		}),
	}), &page)
}

func discardCommand(pr *printer, cfg *configFile) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "discard ID... | --all",
		Short: "Give up on parked items",
		Example: `  ganglion parked discard 3 4
  ganglion parked discard --all`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			if all == (len(args) > 0) {
				return errors.New(`give the ids that "ganglion parked" lists, or --all`)
			}
			var ids []int64
			for _, arg := range args {
				id, err := parseID("parked item", arg)
				if err != nil {
					return err
				}
				ids = append(ids, id)
			}
			if all {
				items, _, err := readParked(ctx, host, record.Page{})
				if err != nil {
					return err
				}
				for _, item := range items {
					ids = append(ids, item.ID)
				}
			}
			for batch := range slices.Chunk(ids, 1000) {
				if err := host.Discard(ctx, batch...); err != nil {
					return err
				}
			}
			return pr.done(nil, "Discarded %s.", count(len(ids), "item", "items"))
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "discard everything that is parked")
	return cmd
}
