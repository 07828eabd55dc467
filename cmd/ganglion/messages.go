package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func (a *app) messagesCommand() *cobra.Command {
	var filter record.MessageFilter
	var since string
	cmd := pageFlags(a.jsonFlag(&cobra.Command{
		Use:   "messages [SERVER[/CHANNEL]]",
		Short: "List and search messages, the newest first",
		Long: `List the messages that have come, routed or not, with what became of each. A channel is its id or its label.
What you give is text and never a pattern, and its case does not matter. "ganglion explain" tells a message's story.`,
		Example: `  ganglion messages slack/ops --grep "deploy done"
  ganglion messages --author ann --since 2d
  ganglion messages --outcome unrouted --json`,
		Args:              arguments(0, 1),
		ValidArgsFunction: a.completeServer,
		RunE: a.onRecords(func(ctx context.Context, r records, args []string) (err error) {
			if filter.Since, err = parseSince(since); err != nil {
				return err
			}
			if filter.Redact = a.redactor.Text; len(args) == 1 {
				filter.Channel = args[0]
			}
			messages, next, err := a.searchMessages(ctx, r, filter)
			if err != nil {
				return err
			}
			defer a.noteMore(next)
			return a.report(messages, func() { a.showMessages(messages) })
		}),
	}), &filter.Page)
	cmd.Flags().StringVar(&filter.Text, "grep", "", "list only those that hold `TEXT`")
	cmd.Flags().StringVar(&filter.Author, "author", "", "list only those of an `AUTHOR`: an id, SERVER/ID, or words of a name")
	cmd.Flags().StringVar((*string)(&filter.Outcome), "outcome", "", "list only those that are pending, awaiting, replied, skipped, unrouted or parked")
	cmd.Flags().StringVar(&since, "since", "", "start at this date, or this long ago")
	return cmd
}

// searchMessages takes the steps of a search until it has as many messages as the filter's page asks for.
func (a *app) searchMessages(ctx context.Context, r records, f record.MessageFilter) (messages []record.Message, next int64, err error) {
	wanted := f.Page.Limit
	if wanted < 0 || f.Page.Before < 0 {
		return nil, 0, errors.New("--limit and --before cannot be negative")
	}
	messages = []record.Message{}
	for told := false; ; {
		if f.Page.Limit = largestPage; wanted > 0 {
			f.Page.Limit = min(wanted-len(messages), largestPage-1) + 1 // one more shows that there are more
		}
		found, err := r.Messages(ctx, f)
		if messages = append(messages, found.Messages...); wanted > 0 && len(messages) > wanted {
			return messages[:wanted], messages[wanted-1].Seq, nil
		} else if err != nil || found.Next == 0 {
			return messages, 0, err
		}
		if f.Page.Before = found.Next; !told && len(found.Messages) < f.Page.Limit && screen.IsTerminal(os.Stderr) {
			a.errs.Printf("%s\n", screen.Dim.Text("Searched back to "+timestamp(found.Reached)+", and going on; --since sets a bound."))
			told = true
		}
	}
}

func (a *app) showMessages(messages []record.Message) {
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
	a.table("No message matches.", []string{"TIME", "MESSAGE", "CHANNEL", "AUTHOR", "OUTCOME", "TEXT"}, rows)
}
