package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func marksCommand(pr *printer, cfg *configFile) *cobra.Command {
	listing := func(use string) *cobra.Command {
		return pr.jsonFlag(&cobra.Command{
			Use:     use,
			Short:   "List the requests for awareness marks, and how far each is",
			Example: "  ganglion marks\n  ganglion marks cancel 3\n  ganglion marks retract all",
			Args:    arguments(0, 0),
			RunE: onRecords(cfg, func(ctx context.Context, r records, _ []string) error {
				requests, err := r.MarkRequests(ctx)
				if err != nil {
					return err
				}
				return pr.report(requests, func() { showMarks(pr.out, requests) })
			}),
		})
	}
	cmd := listing("marks")
	cmd.AddCommand(listing("list"))
	cmd.AddCommand(withTimeout(cancelMarksCommand(pr, cfg)), withTimeout(retractMarksCommand(pr, cfg)))
	return cmd
}

func showMarks(out *screen.Screen, requests []record.MarkRequest) {
	var rows [][]any
	for _, r := range requests {
		what, n := fmt.Sprintf("mark %s", r.Scope), r.Reactions
		if r.Kind == record.MarkRetract {
			if what = "retract all"; r.Target != 0 {
				what = fmt.Sprintf("retract %d", r.Target)
			}
		}
		rows = append(rows, []any{
			r.ID, what, screen.State(r.Status), ago(r.Time), r.Messages, n.Queued + n.Sending, n.Present, n.Absent, n.Failed, n.Unknown, r.MayStillLand,
		})
	}
	out.List("No marks have been asked for.",
		[]string{"ID", "REQUEST", "STATE", "MADE", "MESSAGES", "UNSENT", "PRESENT", "ABSENT", "FAILED", "UNKNOWN", "MAY STILL LAND"}, rows)
}

func cancelMarksCommand(pr *printer, cfg *configFile) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:     "cancel ID",
		Short:   "Stop what is unsent of a request; no mark is removed",
		Example: "  ganglion marks cancel 3",
		Args:    arguments(1, 1),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			id, err := parseID("request", args[0])
			if err != nil {
				return err
			}
			done, err := host.CancelMarks(ctx, id)
			if err != nil {
				return err
			}
			return pr.report(done, func() {
				pr.out.Printf("Cancelled %s; %d had been confirmed, and %d may still land.\n", count(done.Cancelled, "call", "calls"), done.Confirmed, done.MayStillLand)
			})
		}),
	})
}

func retractMarksCommand(pr *printer, cfg *configFile) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:     "retract ID | all",
		Short:   "Remove the marks of a request, or all marks",
		Example: "  ganglion marks retract 3",
		Args:    arguments(1, 1),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) (err error) {
			id := int64(runtime.AllMarks)
			if args[0] != "all" {
				if id, err = parseID("request", args[0]); err != nil {
					return err
				}
			}
			done, err := host.RetractMarks(ctx, id)
			if err != nil {
				return err
			}
			return pr.report(done, func() {
				pr.out.Printf("Queued %s, as request %d; %d that were unsent will not be added.\n", count(done.Removals, "removal", "removals"), done.Request, done.Superseded)
				if done.Unresolved > 0 {
					pr.out.Printf("On %s, a mark that was never answered may still land.\n", count(done.Unresolved, "message", "messages"))
				}
			})
		}),
	})
}
