package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/internal/inert"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func approvalsCommand(pr *printer, cfg *configFile) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:     "approvals",
		Short:   "List the tool calls that wait for approval",
		Example: "  ganglion approvals",
		Args:    arguments(0, 0),
		RunE: onRecords(cfg, func(ctx context.Context, r records, _ []string) error {
			waiting, err := r.Approvals(ctx)
			if err != nil {
				return err
			}
			return pr.report(waiting, func() {
				if len(waiting) == 0 {
					pr.out.Printf("No call waits for approval.\n")
				}
				for _, call := range waiting {
					asker := call.Agent + " on " + channelName(call.Channel)
					if call.AuthorID != "" {
						asker += ", for " + call.AuthorID
					}
					pr.out.Printf("%s  %s  by %s; expires in %s\n  %s\n", screen.Bold.Text(call.ID), call.Tool, asker,
						span(time.Until(call.Expires)), screen.Block(inert.JSON(call.Input), "  "))
				}
			})
		}),
	})
}

func approveCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:               "approve ID",
		Short:             "Have a waiting tool call run",
		Example:           "  ganglion approvals && ganglion approve 7KQ2M9XW",
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			return pr.done(adviseApprovals(host.Approve(ctx, args[0], operator())), "Approved %s. Its result will wake its conversation.", args[0])
		}),
	}
}

func denyCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:               "deny ID [REASON...]",
		Short:             "Refuse a waiting tool call, and tell its agent why",
		Example:           "  ganglion deny 7KQ2M9XW that is the wrong account",
		Args:              arguments(1, -1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
			return pr.done(adviseApprovals(host.Deny(ctx, args[0], strings.Join(args[1:], " "), operator())), "Denied %s.", args[0])
		}),
	}
}

func adviseApprovals(err error) error {
	if errors.Is(err, record.ErrNotFound) {
		return fmt.Errorf("%w; \"ganglion approvals\" lists those that wait", err)
	}
	return err
}

func (t *timeline) addApproval(call record.Approval) {
	t.add(call.Asked, "approval", screen.Clip(fmt.Sprintf("%s: %s %s", call.ID, call.Tool, call.Input), 300))
	verdict := string(call.State)
	switch {
	case call.State == record.ApprovalWaiting:
		verdict += " until " + timestamp(call.Expires)
	case call.State == record.ApprovalDenied || call.State == record.ApprovalApproved:
		verdict += " by " + call.By
	case call.State == record.ApprovalExpired && call.By != "":
		verdict = "approved by " + call.By + ", and not run: its tool was unavailable"
	case call.By != "":
		verdict = "approved by " + call.By + ", and " + verdict
	}
	if detail := call.Why + call.Outcome; detail != "" {
		verdict += ": " + detail
	}
	t.add(call.Decided, "verdict", verdict)
}

// addDecided adds the calls that had their verdict by a time, so that they precede what came of them. It returns the rest.
func (t *timeline) addDecided(calls []record.Approval, by time.Time) (rest []record.Approval) {
	for _, call := range calls {
		if call.Decided.IsZero() || call.Decided.After(by) {
			rest = append(rest, call)
		} else {
			t.addApproval(call)
		}
	}
	return rest
}
