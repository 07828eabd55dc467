package toolbox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
)

const (
	handoverTool = conversation.HandoverTool
	maxNoteBytes = 16 << 10
)

// handoverTo returns the tool of an agent that may hand over to these.
func handoverTo(agents []string) *builtin {
	names, _ := json.Marshal(agents) // strings cannot fail
	return &builtin{describe(handoverTool,
		"Hand this conversation over to another agent, who sees all of it and answers in your place. Your turn ends. "+
			"In the note, say what is wanted of them.",
		`"agent":{"type":"string","enum":`+string(names)+`},"note":{"type":"string"}`, `"agent","note"`), (*builtinCall).handOver}
}

func (c *builtinCall) handOver(_ context.Context, args arguments) (string, error) {
	switch wake, agents := &c.Turn.Wake, c.Kit.rules.Handover; {
	case !slices.Contains(agents, args.Agent):
		return "", fmt.Errorf("you cannot hand over to %.64q, only to: %s", args.Agent, strings.Join(agents, ", "))
	case c.Turn.Conversation.ID == 0 || wake.Channel.ID == "" || wake.Kind == conversation.ArrivalClosing:
		return "", errors.New("only a turn that answers on a channel can hand over")
	case wake.Handed.Depth >= conversation.MaxHandovers:
		return "", fmt.Errorf("%d handovers in a row have been asked for, which is the limit; answer yourself", wake.Handed.Depth)
	case c.Turn.Progress.Handover != nil:
		return "", fmt.Errorf("you have already asked to hand over to %s", c.Turn.Progress.Handover.Agent)
	case len(args.Note) > maxNoteBytes:
		return "", fmt.Errorf("the note has %d bytes, and the limit is %d", len(args.Note), maxNoteBytes)
	}
	c.handover = &conversation.Handover{Agent: args.Agent, Note: c.opts.Store.Secrets.Filter().Text(args.Note)}
	return "The handover to " + args.Agent + " has been asked for.", nil
}
