package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func peopleCommand(pr *printer, cfg *configFile) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:     "people",
		Short:   "List who is paired, and who waits to be",
		Long:    "List the strangers who wait, and those who are paired. Whoever the configuration's [people] admits is not listed.",
		Example: "  ganglion people",
		Args:    arguments(0, 0),
		RunE: onRecords(cfg, func(ctx context.Context, r records, _ []string) error {
			people, err := r.People(ctx)
			if err != nil {
				return err
			}
			return pr.report(people, func() {
				var rows [][]any
				for _, p := range people {
					rows = append(rows, []any{
						screen.Clip(p.Server+"/"+p.ID, 80), screen.Clip(cmp.Or(p.Name, "-"), 30), standing(p), ago(p.Since), cmp.Or(p.Code, "-"),
					})
				}
				pr.out.List("No one is paired, and no one waits.", []string{"AUTHOR", "NAME", "STANDING", "SINCE", "CODE"}, rows)
				if len(people) > 0 && !people[0].Paired {
					pr.errs.Printf("Let someone in with \"ganglion pair CODE\", and yourself with \"ganglion pair --admin CODE\".\n")
				}
			})
		}),
	})
}

func standing(p record.Person) string {
	switch {
	case p.Admin:
		return "admin"
	case p.Paired:
		return "paired"
	}
	return "waits, with " + count(p.Waiting, "message", "messages")
}

func pairCommand(pr *printer, cfg *configFile) *cobra.Command {
	var admin bool
	cmd := pr.jsonFlag(&cobra.Command{
		Use:   "pair CODE | SERVER/AUTHOR",
		Short: "Let someone in, and answer what they wrote",
		Long:  "Admit an author, by the code that they were given or by their id. The messages of theirs that wait are then routed.",
		Example: `  ganglion pair --admin 7KQ2M9XW    # yourself
  ganglion pair slack/U042`,
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			p, err := host.Pair(ctx, args[0], admin)
			if errors.Is(err, record.ErrNotFound) {
				return fmt.Errorf("%w; \"ganglion people\" lists who waits", err)
			} else if err != nil {
				return err
			}
			return pr.report(p, func() {
				who := p.Server + "/" + p.ID
				if p.Name != "" {
					who += " (" + p.Name + ")"
				}
				if p.Admin {
					who += " as an admin"
				}
				pr.out.Printf("Paired %s. Routing %s.\n", who, count(p.Waiting, "message that waited", "messages that waited"))
			})
		}),
	})
	cmd.Flags().BoolVar(&admin, "admin", false, "also make them an admin")
	return cmd
}

func unpairCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:               "unpair SERVER/AUTHOR",
		Short:             "Make someone a stranger again",
		Long:              `End a pairing. What they wrote stays in their conversations, until "ganglion forget --author".`,
		Example:           "  ganglion unpair slack/U042",
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			err := host.Unpair(ctx, args[0])
			if errors.Is(err, record.ErrNotFound) {
				return fmt.Errorf("%s is not paired; \"ganglion people\" lists who is", args[0])
			}
			return pr.done(err, "Unpaired %s.", args[0])
		}),
	}
}
