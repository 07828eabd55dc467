package main

import (
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func completeServer(cfg *configFile) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
		outline, err := cfg.outline()
		if err != nil || len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return outline.Servers, cobra.ShellCompDirectiveNoFileComp
	}
}

func completeConversation(cfg *configFile) cobra.CompletionFunc {
	safe := screen.New(io.Discard, cfg.redactor)
	return func(cmd *cobra.Command, args []string, _ string) (choices []string, _ cobra.ShellCompDirective) {
		if len(args) == 0 {
			_ = onRecords(cfg, func(ctx context.Context, r records, _ []string) error {
				conversations, err := r.Conversations(ctx, record.ConversationFilter{})
				for _, c := range conversations {
					choices = append(choices, safe.Sprintf("%d\t%s on %s", c.ID, c.Agent, conversationPlace(c)))
				}
				return err
			})(cmd, nil)
		}
		return choices, cobra.ShellCompDirectiveNoFileComp
	}
}
