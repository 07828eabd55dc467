package chat

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// commandOf returns the command that is all of a line, if it is one that can be given while a turn runs.
func commandOf(line string) string {
	line = strings.ToLower(strings.TrimSpace(line))
	if slices.Contains([]string{"/stop", "/new", "/undo", "/help"}, line) {
		return line
	}
	return ""
}

// control carries out /stop, /new or /undo. The bundled policy takes them by their tag, whatever its own prefix is.
// Another policy may not know them, so it is sent only /new, which the host carries out if the policy delivers it.
func (s *Session) control(ctx context.Context, command string) error {
	if s.config().Policy.Source.Wasm == nil || command == "/new" {
		return s.send(ctx, command, tag.Command)
	}
	records, err := s.rt.Records()
	if err != nil {
		return err
	}
	found, err := records.Conversations(ctx, record.ConversationFilter{Server: ServerID, Channel: s.channel, Page: record.Page{Limit: 1}})
	switch {
	case err != nil:
		return err
	case len(found) == 0:
		s.display.note("there is no conversation here")
	case command == "/undo":
		s.undo(ctx, found[0].ID)
	default:
		s.stop(ctx, found[0].ID)
	}
	return nil
}

func (s *Session) undo(ctx context.Context, conversation int64) {
	switch move, err := s.rt.Undo(runtime.WithActor(ctx, actor), conversation, 1, runtime.MoveOptions{}); {
	case err != nil:
		s.display.note("nothing was undone: %v", err)
	case len(move.Tools) > 0:
		s.display.note("undid the last turn; what these tools did stays done: %s", strings.Join(move.Tools, ", "))
	default:
		s.display.note("undid the last turn")
	}
}

func (s *Session) stop(ctx context.Context, conversation int64) {
	switch err := s.rt.Abort(ctx, conversation); {
	case errors.Is(err, record.ErrNotFound):
		s.display.note("nothing was running")
	case err != nil:
		s.display.note("the turn was not stopped: %v", err)
	default:
		s.display.note("stopped")
	}
}
