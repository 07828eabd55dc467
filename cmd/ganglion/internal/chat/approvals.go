package chat

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/inert"
	"github.com/ganglion-rt/ganglion/runtime"
)

// questions are the approvals that a session asks its user for, who as the operator needs to be no admin.
type questions struct {
	asked   string          // the call that the next line may settle
	passed  []string        // those that the user has left waiting
	waiting []*runtime.Sent // the messages whose calls wait
}

// answer matches a verdict on the call that has just been shown, with or without its id.
var answer = regexp.MustCompile(`(?i)^(?:(y|yes|approve)(?: (\w{8}))?|(?:n|no|deny)(?:[ ,:]+(.*))?)$`)

// askNext shows a call of the terminal that waits for approval, unless one is being asked about.
func (s *Session) askNext(ctx context.Context) error {
	if s.asked != "" {
		return nil
	}
	calls, err := s.rt.Approvals(ctx)
	for _, call := range calls {
		if call.Channel.Server == ServerID && !slices.Contains(s.passed, call.ID) {
			s.asked, s.display.inAnswer = call.ID, false
			s.terminal.Notes.Printf("%s wants to call %s with:\n%s\n%s\n", call.Agent, screen.Bold.Text(call.Tool), screen.Block(inert.JSON(call.Input), ""),
				screen.Yellow.Text("Approve "+call.ID+"? Answer yes or no. Anything else leaves it waiting."))
			break
		}
	}
	return err
}

// takeAnswer settles the call that was asked about, if a line answers that. It reports whether it does.
func (s *Session) takeAnswer(ctx context.Context, line string) (bool, error) {
	id, words := s.asked, answer.FindStringSubmatch(line)
	if id == "" || line == "" {
		return false, nil
	}
	s.asked, s.passed = "", append(s.passed, id)
	if words == nil || words[2] != "" && !strings.EqualFold(words[2], id) {
		s.display.note("call %s waits; /approvals asks again", id)
		return false, nil
	}
	var refusal error
	if ctx := runtime.WithActor(ctx, actor); words[1] != "" {
		refusal = s.rt.Approve(ctx, id)
	} else {
		refusal = s.rt.Deny(ctx, id, words[3])
	}
	if refusal != nil {
		s.display.note("%v", refusal)
	}
	for _, sent := range s.waiting {
		s.await(ctx, sent)
	}
	s.waiting = nil
	if s.awaited != "" { // the outcome asks the next
		return true, nil
	}
	return true, s.askNext(ctx)
}
