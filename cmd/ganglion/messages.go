package main

import (
	"cmp"
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func messagesCommand(pr *printer, cfg *configFile) *cobra.Command {
	var filter record.MessageFilter
	var since string
	cmd := pageFlags(pr.jsonFlag(&cobra.Command{
		Use:   "messages [SERVER[/CHANNEL]]",
		Short: "List and search messages, the newest first",
		Long: `List the messages that have come, routed or not, with what became of each. A channel is its id or its label.
What you give is text and never a pattern, and its case does not matter. "ganglion explain" tells a message's story.`,
		Example: `  ganglion messages slack/ops --grep "deploy done"
  ganglion messages --author ann --since 2d
  ganglion messages --outcome unrouted --json`,
		Args:              arguments(0, 1),
		ValidArgsFunction: completeServer(cfg),
		RunE: onRecords(cfg, func(ctx context.Context, r records, args []string) (err error) {
			if filter.Since, err = parseSince(since); err != nil {
				return err
			}
			if filter.Redact = cfg.redactor.Text; len(args) == 1 {
				filter.Channel = args[0]
			}
			messages, next, err := searchMessages(ctx, pr.errs, r, filter)
			if err != nil {
				return err
			}
			defer pr.noteMore(next)
			return pr.report(messages, func() { showMessages(pr.out, messages) })
		}),
	}), &filter.Page)
	cmd.Flags().StringVar(&filter.Text, "grep", "", "list only those that hold `TEXT`")
	cmd.Flags().StringVar(&filter.Author, "author", "", "list only those of an `AUTHOR`: an id, SERVER/ID, or words of a name")
	cmd.Flags().StringVar((*string)(&filter.Outcome), "outcome", "", "list only those that are pending, awaiting, replied, skipped, unrouted or parked")
	cmd.Flags().StringVar(&since, "since", "", "start at this date, or this long ago")
	return cmd
}

// searchMessages takes the steps of a search until it has as many messages as the filter's page asks for.
func searchMessages(ctx context.Context, errs *screen.Screen, r records, f record.MessageFilter) (messages []record.Message, next int64, err error) {
	tell := screen.IsTerminal(os.Stderr)
	return gather(f.Page, func(m record.Message) int64 { return m.Seq }, func(p record.Page) ([]record.Message, int64, error) {
		f.Page = p
		found, err := r.Messages(ctx, f)
		if tell && found.Next != 0 && len(found.Messages) < p.Limit {
			errs.Printf("%s\n", screen.Dim.Text("Searched back to "+timestamp(found.Reached)+", and going on; --since sets a bound."))
			tell = false
		}
		return found.Messages, found.Next, err
	})
}

func showMessages(out *screen.Screen, messages []record.Message) {
	var rows [][]any
	for _, m := range messages {
		place := channelName(m.Channel)
		if label := m.Channel.Label; label != "" && label != m.Channel.ID {
			place += " (" + label + ")"
		}
		rows = append(rows, []any{
			timestamp(m.Admitted), cmp.Or(m.MessageID, "-"), screen.Clip(place, 40),
			screen.Clip(cmp.Or(m.AuthorName, m.AuthorID, "-"), 20), screen.State(m.Outcome), screen.Clip(m.Text, 80),
		})
	}
	out.List("No message matches.", []string{"TIME", "MESSAGE", "CHANNEL", "AUTHOR", "OUTCOME", "TEXT"}, rows)
}
