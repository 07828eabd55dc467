package chat

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/tag"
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
// Another policy may not know them, so it is sent only /new, which nothing but a policy can carry out.
func (s *Session) control(ctx context.Context, command string) error {
	if s.config().Policy.Source.Wasm == nil || command == "/new" {
		return s.send(ctx, command, tag.Command)
	}
	if err := s.catchUp(); err != nil {
		return err
	}
	if command == "/undo" {
		return s.send(ctx, command, tag.Command)
	}
	switch err := s.rt.Abort(ctx, s.conversation[s.channel]); {
	case errors.Is(err, record.ErrNotFound):
		s.note("nothing was running")
	case err != nil:
		return err
	default:
		s.note("stopped")
	}
	return nil
}
