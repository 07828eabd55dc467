package main

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func conversationsCommand(pr *printer, cfg *configFile) *cobra.Command {
	var filter record.ConversationFilter
	var page record.Page
	cmd := pageFlags(pr.jsonFlag(&cobra.Command{
		Use:   "conversations [SERVER[/CHANNEL]]",
		Short: "List conversations, the newest first",
		Example: `  ganglion conversations
  ganglion conversations --all slack/C042`,
		Args:              arguments(0, 1),
		ValidArgsFunction: completeServer(cfg),
		RunE: onRecords(cfg, func(ctx context.Context, r records, args []string) error {
			if len(args) == 1 {
				filter.Server, filter.Channel, _ = strings.Cut(args[0], "/")
			}
			conversations, next, err := gatherNewestFirst(page, func(c record.Conversation) int64 { return c.ID },
				func(p record.Page) ([]record.Conversation, error) {
					filter.Page = p
					return r.Conversations(ctx, filter)
				})
			if err != nil {
				return err
			}
			defer pr.noteMore(next)
			return pr.report(conversations, func() { showConversations(pr.out, conversations) })
		}),
	}), &page)
	cmd.Flags().BoolVar(&filter.Stopped, "all", false, "list stopped conversations too")
	cmd.Flags().StringVar(&filter.Agent, "agent", "", "list only those of the agent `NAME`")
	return cmd
}

func showConversations(out *screen.Screen, conversations []record.Conversation) {
	var rows [][]any
	for _, c := range conversations {
		state := "stopped"
		if c.Busy {
			state = "busy"
		} else if c.Live {
			state = "live"
		}
		rows = append(rows, []any{
			c.ID, c.Agent, screen.Clip(conversationPlace(c), 60), screen.Clip(cmp.Or(c.Key, "-"), 30), c.Generation,
			screen.State(state), c.Turns, c.Unread, ago(c.LastDelivery),
		})
	}
	out.List("No conversations.", []string{"ID", "AGENT", "CHANNEL", "KEY", "GEN", "STATE", "TURNS", "UNREAD", "LAST MESSAGE"}, rows)
}

func historyCommand(pr *printer, cfg *configFile) *cobra.Command {
	var page record.Page
	return pageFlags(pr.jsonFlag(&cobra.Command{
		Use:   "history CONVERSATION | SERVER/CHANNEL",
		Short: "Show a conversation's transcript",
		Long:  "Show the present branch of a conversation, or of a channel's newest one, with its tool calls and their results.",
		Example: `  ganglion history 12
  ganglion history --limit 0 --json slack/C042`,
		Args:              arguments(1, 1),
		ValidArgsFunction: completeConversation(cfg),
		RunE: onRecords(cfg, func(ctx context.Context, r records, args []string) error {
			id, err := findConversation(ctx, r, args[0])
			if err != nil {
				return err
			}
			entries, next, err := gatherOldestFirst(page, func(e record.Entry) int64 { return e.ID },
				func(p record.Page) ([]record.Entry, error) { return r.History(ctx, id, p) })
			if err != nil {
				return err
			}
			defer pr.noteMore(next)
			return pr.report(entries, func() {
				if len(entries) == 0 {
					pr.out.Printf("Conversation %d has had no turn yet.\n", id)
				}
				for _, e := range entries {
					showEntry(pr.out, e)
				}
			})
		}),
	}), &page)
}

func findConversation(ctx context.Context, r records, arg string) (int64, error) {
	channel, err := parseChannel(arg)
	if err != nil {
		return parseID("conversation", arg)
	}
	found, err := r.Conversations(ctx, record.ConversationFilter{Server: channel.Server, Channel: channel.ID, Stopped: true, Page: record.Page{Limit: 1}})
	if err != nil || len(found) == 0 {
		return 0, cmp.Or(err, fmt.Errorf("%s has no conversation", arg))
	}
	return found[0].ID, nil
}

func showEntry(out *screen.Screen, e record.Entry) {
	const indent = "    "
	who := screen.Dim.Text(string(e.Kind))
	switch e.Kind {
	case record.EntryMessage:
		who = screen.Cyan.Text(cmp.Or(e.Author, "message"))
	case record.EntryAssistant:
		who = screen.Green.Text(e.Author)
	}
	var note string
	if e.Hidden {
		note = " (left out of requests: it was hidden, or the provider refused it)"
	}
	out.Printf("%s %s%s\n", screen.Dim.Text(timestamp(e.Time)), who, screen.Red.Text(note))
	if e.Text != "" {
		out.Printf(indent+"%s\n", screen.Block(e.Text, indent))
	}
	for _, call := range e.Message.Calls {
		out.Printf(indent+"%s %s\n", screen.Yellow.Text("calls "+call.Name), screen.Clip(string(call.Input), 500))
	}
}
