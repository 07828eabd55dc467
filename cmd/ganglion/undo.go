package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/internal/adminwire"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func undoCommand(pr *printer, cfg *configFile) *cobra.Command {
	move := adminwire.Move{Turns: new(int)}
	cmd := moveCommand(pr, cfg, record.MoveUndo, &move, nil, &cobra.Command{
		Use:   "undo CONVERSATION | SERVER/CHANNEL",
		Short: "Take back a conversation's last turns",
		Long:  "Take back a conversation's last turns, on a new branch. Nothing is erased, and what its tools did stays done.",
		Example: `  ganglion undo slack/C042
  ganglion undo 12 --turns 3 --marks addressed --preview`,
		Args: arguments(1, 1),
	})
	cmd.Flags().IntVar(move.Turns, "turns", 1, "take back `N` turns")
	return markFlags(cmd, &move)
}

func redoCommand(pr *printer, cfg *configFile) *cobra.Command {
	return moveCommand(pr, cfg, record.MoveRedo, new(adminwire.Move), nil, &cobra.Command{
		Use:     "redo CONVERSATION | SERVER/CHANNEL",
		Short:   "Return to the branch that the last undo left",
		Example: "  ganglion redo slack/C042",
		Args:    arguments(1, 1),
	})
}

func checkoutCommand(pr *printer, cfg *configFile) *cobra.Command {
	var move adminwire.Move
	readBranch := func(args []string) error {
		branch, err := parseID("branch", args[1])
		move.Branch = int(branch)
		return err
	}
	return moveCommand(pr, cfg, record.MoveCheckout, &move, readBranch, &cobra.Command{
		Use:     "checkout CONVERSATION | SERVER/CHANNEL BRANCH",
		Short:   "Go to another of a conversation's branches",
		Example: "  ganglion checkout slack/C042 1",
		Args:    arguments(2, 2),
	})
}

func hideCommand(pr *printer, cfg *configFile) *cobra.Command {
	var move adminwire.Move
	cmd := &cobra.Command{
		Use:   "hide MESSAGE-ID [SERVER/CHANNEL]",
		Short: "Take a message, or a range of them, out of the context",
		Long: `Take a message, or a range of one conversation's messages, out of the context on every branch, with its edits, its
quotes and the answers of the turns that read it. Nothing is erased, but no command brings it back.`,
		Example: `  ganglion hide m-42
  ganglion hide m-42 --to m-47 --marks all`,
		Args:              arguments(1, 2),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&move.To, "to", "", "hide all from there to `MESSAGE-ID`, in either order")
	return markFlags(moveCommand(pr, cfg, record.MoveHide, &move, func(args []string) error {
		if move.Message = args[0]; move.To == "" && cmd.Flags().Changed("to") { // as from a variable that is not set
			return errors.New("--to is empty")
		} else if len(args) == 1 {
			return nil
		}
		channel, err := parseChannel(args[1])
		move.Server, move.Channel = channel.Server, channel.ID
		return err
	}, cmd), &move)
}

func markFlags(cmd *cobra.Command, move *adminwire.Move) *cobra.Command {
	cmd.Flags().StringVar((*string)(&move.Marks), "marks", string(record.MarkNone), "mark the messages of `SCOPE` with 💤: none, addressed or all")
	cmd.Flags().StringSliceVar(&move.Only, "only", nil, "mark only the messages with these `IDS`")
	cmd.Flags().BoolVar(&move.Preview, "preview", false, "say what would leave the context, and change nothing")
	return cmd
}

// moveCommand makes a command of a move. But for a hide, its first argument is a conversation. read takes the others.
func moveCommand(pr *printer, cfg *configFile, kind record.MoveKind, move *adminwire.Move, read func(args []string) error, cmd *cobra.Command) *cobra.Command {
	if kind != record.MoveHide {
		cmd.ValidArgsFunction = completeConversation(cfg)
	}
	cmd.RunE = onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) (err error) {
		if read != nil {
			if err := read(args); err != nil {
				return usageError(cmd, err)
			}
		}
		if kind != record.MoveHide {
			if move.Conversation, err = findConversation(ctx, host, args[0]); err != nil {
				return err
			}
		}
		move.By = operator()
		done, err := host.Move(ctx, kind, *move)
		if err != nil {
			return err
		}
		return pr.report(done, func() { showMove(pr.out, done) })
	})
	return pr.jsonFlag(cmd)
}

func showMove(out *screen.Screen, m record.Move) {
	turns, messages := count(m.Turns, "turn", "turns"), count(len(m.Messages), "message", "messages")
	switch {
	case m.Preview:
		out.Printf("This would take %s, of %s, out of conversation %d, and mark %d. Nothing was changed.\n", messages, turns, m.Conversation, m.Marks)
		showScopes(out, m.Messages)
	case m.Kind == record.MoveHide:
		out.Printf("Hid %s in conversation %d, and the answers of %s.\n", messages, m.Conversation, turns)
	case m.Kind == record.MoveUndo:
		out.Printf("Undid %s. Conversation %d is on branch %d; \"ganglion redo %[2]d\" returns to branch %[4]d.\n", turns, m.Conversation, m.Branch, m.From)
	default:
		out.Printf("Conversation %d is on branch %d: %s came back, and %d left.\n", m.Conversation, m.Branch, count(m.Returned, "turn", "turns"), m.Turns)
	}
	if len(m.Tools) > 0 {
		out.Printf("What these tools did stays done: %s\n", list(m.Tools))
	}
	if m.Batch != 0 {
		out.Printf("Queued %s, as request %d; \"ganglion marks\" shows how far that is.\n", count(m.Marks, "mark", "marks"), m.Batch)
	}
}

// showScopes counts, by channel, the messages that each scope would mark.
func showScopes(out *screen.Screen, messages []record.MessageRef) {
	addressed, ids := map[string]int{}, map[string][]string{}
	for _, m := range messages {
		channel := m.Server + "/" + m.Channel
		if ids[channel] = append(ids[channel], m.ID); m.Addressed {
			addressed[channel]++
		}
	}
	var rows [][]any
	for _, channel := range slices.Sorted(maps.Keys(ids)) {
		rows = append(rows, []any{channel, addressed[channel], len(ids[channel]), screen.Clip(list(ids[channel]), 200)})
	}
	out.List("None of them could be marked.", []string{"CHANNEL", "ADDRESSED", "ALL", "MESSAGES"}, rows)
}

func branchesCommand(pr *printer, cfg *configFile) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:               "branches CONVERSATION | SERVER/CHANNEL",
		Short:             "List a conversation's branches",
		Example:           "  ganglion branches slack/C042",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeConversation(cfg),
		RunE: onRecords(cfg, func(ctx context.Context, r records, args []string) error {
			id, err := findConversation(ctx, r, args[0])
			if err != nil {
				return err
			}
			branches, err := r.Branches(ctx, id)
			if err != nil {
				return err
			}
			return pr.report(branches, func() {
				var rows [][]any
				for _, b := range branches {
					number, from := strconv.Itoa(b.Number), "-"
					if b.Present {
						number = fmt.Sprintf("%d (present)", b.Number)
					}
					if b.From != 0 {
						from = strconv.Itoa(b.From)
					}
					rows = append(rows, []any{number, from, ago(b.Created), screen.Clip(b.Last, 80)})
				}
				pr.out.Table([]string{"BRANCH", "FROM", "MADE", "ENDS WITH"}, rows)
			})
		}),
	})
}
