package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/internal/bridge"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s", err, cmd.UseLine())
}

// arguments takes from least to most arguments; a negative most means any number.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, fmt.Errorf("%s needs more arguments", cmd.Name()))
		case most >= 0 && len(args) > most:
			return usageError(cmd, fmt.Errorf("%s does not expect %q", cmd.Name(), args[most]))
		}
		return nil
	}
}

func parseID(what, arg string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(arg, "#"), 10, 64)
	if err != nil || id < 1 {
		return 0, fmt.Errorf("%q is not the number of a %s", arg, what)
	}
	return id, nil
}

func parseChannel(arg string) (runtime.Channel, error) {
	server, id, _ := strings.Cut(arg, "/")
	if server == "" || id == "" {
		return runtime.Channel{}, fmt.Errorf("%q is not a channel; write it as SERVER/CHANNEL", arg)
	}
	return runtime.Channel{Server: server, ID: id}, nil
}

// pageFlags adds the flags that choose a page of a list.
func pageFlags(cmd *cobra.Command, page *record.Page) *cobra.Command {
	cmd.Flags().IntVarP(&page.Limit, "limit", "n", 100, "show the newest `N`; 0 shows all")
	cmd.Flags().Int64Var(&page.Before, "before", 0, "show only what has a number below `ID`")
	return cmd
}

const largestPage = 1000

// gather reads as many of the store's pages as page asks for, and returns them with the newest page first. If there
// are older items, next is the --before that lists them.
func gather[T any](page record.Page, id func(T) int64, read func(record.Page) ([]T, error)) (pages [][]T, next int64, err error) {
	if page.Limit < 0 || page.Before < 0 {
		return nil, 0, fmt.Errorf("--limit and --before cannot be negative")
	}
	for left, before := page.Limit, page.Before; ; {
		size := largestPage
		if page.Limit > 0 {
			size = min(max(left, 1), largestPage)
		}
		items, err := read(record.Page{Before: before, Limit: size})
		if err != nil || len(items) == 0 {
			return pages, 0, err
		} else if page.Limit > 0 && left == 0 {
			return pages, before, nil
		}
		pages, left, before = append(pages, items), left-len(items), min(id(items[0]), id(items[len(items)-1]))
	}
}

func (a *app) completeServer(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	outline, err := bridge.LoadOutline(a.configPath, engines)
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return outline.Servers, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeConversation(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var choices []string
	if len(args) == 0 {
		_ = a.onRecords(func(ctx context.Context, r records, _ []string) error {
			conversations, err := r.Conversations(ctx, record.ConversationFilter{})
			for _, c := range conversations {
				choices = append(choices, a.out.Sprintf("%d\t%s on %s", c.ID, c.Agent, conversationPlace(c)))
			}
			return err
		})(cmd, nil)
	}
	return choices, cobra.ShellCompDirectiveNoFileComp
}
