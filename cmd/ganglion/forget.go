package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func forgetCommand(pr *printer, cfg *configFile) *cobra.Command {
	var yes bool
	var target runtime.ForgetTarget
	cmd := &cobra.Command{
		Use:   "forget CONVERSATION | SERVER/CHANNEL | --author SERVER/AUTHOR | --message MESSAGE-ID [SERVER/CHANNEL]",
		Short: "Erase a conversation, a channel, an author or a message for good",
		Long: `Erase a conversation, a channel, an author or a message for good, whether or not the host is running.
It names what may still repeat some of that, with the command that erases it. Backups keep what they have.`,
		Example: `  ganglion forget 12
  ganglion forget slack/D024
  ganglion forget --author slack/U9
  ganglion forget --message m-42`,
		Args:              arguments(0, 1),
		ValidArgsFunction: completeConversation(cfg),
	}
	cmd.RunE = onHost(cfg, func(ctx context.Context, host *adminclient.Client, args []string) error {
		for flag, value := range map[string]string{"author": target.Author, "message": target.Message} {
			if value == "" && cmd.Flags().Changed(flag) { // as from a variable that is not set
				return usageError(cmd, fmt.Errorf("--%s is empty", flag))
			}
		}
		what, err := nameTarget(&target, args)
		if err != nil {
			return usageError(cmd, err)
		}
		if err := pr.confirm(ctx, yes, "This erases "+what+" for good"); err != nil {
			return err
		}
		remnants, err := host.Forget(ctx, target)
		if errors.Is(err, adminclient.ErrNoHost) {
			remnants, err = forgetWithoutHost(ctx, cfg, target)
		}
		if err = pr.done(err, "Erased %s.", what); err == nil {
			showRemnants(pr.out, remnants)
		}
		return err
	})
	cmd.Flags().StringVar(&target.Author, "author", "", "erase all that `SERVER/AUTHOR` wrote, and their direct messages whole")
	cmd.Flags().StringVar(&target.Message, "message", "", "erase the message `MESSAGE-ID`, with all its edits")
	yesFlag(cmd, &yes)
	return cmd
}

func forgetWithoutHost(ctx context.Context, cfg *configFile, target runtime.ForgetTarget) ([]record.Remnant, error) {
	shard, err := cfg.cluster()
	if err != nil {
		return nil, err
	} else if shard != nil {
		return runtime.ForgetIn(ctx, shard, target)
	}
	dir, _ := cfg.dataDir() // it has been read already
	return runtime.ForgetWithReport(ctx, dir, target)
}

// nameTarget completes a target from the command's argument, and says in words what it is.
func nameTarget(target *runtime.ForgetTarget, args []string) (what string, err error) {
	switch {
	case target.Author != "" && (target.Message != "" || len(args) > 0), target.Author+target.Message == "" && len(args) == 0:
		return "", errors.New("name one thing to forget: a conversation, a channel, --author or --message")
	case target.Author != "":
		return "author " + target.Author, nil
	case target.Message != "":
		if len(args) > 0 {
			target.Channel, err = parseChannel(args[0])
		}
		return "message " + target.Message, err
	}
	if target.Conversation, err = parseID("conversation", args[0]); err == nil {
		return "conversation " + args[0], nil
	}
	if target.Channel, err = parseChannel(args[0]); err != nil {
		return "", errors.New("name a conversation by its number, or a channel as SERVER/CHANNEL")
	}
	return "channel " + args[0], nil
}

var remnantWords = map[record.RemnantKind]string{
	record.RemnantAnswers: "the agent's later answers in conversation %s may repeat it",
	record.RemnantMention: "other words in conversation %s have its id",
	record.RemnantTrunk:   "it began from the trunk, conversation %s",
	record.RemnantChannel: "channel %s keeps its id, and the messages that were not this conversation's alone",
	record.RemnantState:   "the policy or a module keeps state for channel %s",
}

func showRemnants(out *screen.Screen, remnants []record.Remnant) {
	out.Printf("Out of its reach are backups, logs, and what the platform and the model's provider keep.\n")
	var rows [][]any
	for _, r := range remnants {
		if r.Kind == record.RemnantDatabase {
			out.Printf("What was erased stays in PostgreSQL's dead rows, log and backups until they turn over.\n")
			continue
		}
		if r.Kind == record.RemnantModule {
			rows = append(rows, []any{"module " + r.Module + " keeps state for all channels", "only the module can"})
			continue
		}
		if r.Kind == record.RemnantPerson {
			rows = append(rows, []any{"the list of people has the id and name of " + r.Author, "ganglion forget --author " + shellWord(r.Author)})
			continue
		}
		name := fmt.Sprint(r.Conversation)
		if r.Conversation == 0 {
			name = r.Channel.Server + "/" + r.Channel.ID
		}
		rows = append(rows, []any{fmt.Sprintf(remnantWords[r.Kind], name), "ganglion forget " + shellWord(name)})
	}
	if len(rows) > 0 {
		out.Printf("\n")
		out.Table([]string{"ALSO LEFT", "TO ERASE IT"}, rows)
	}
}

var plainWord = regexp.MustCompile(`^[\w/.:@+-]+$`)

// shellWord quotes a channel's id, which its server chose, for a command that someone will paste.
func shellWord(s string) string {
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
