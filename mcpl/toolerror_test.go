package mcpl

import (
	"errors"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

func TestAToolsOwnErrorLosesItsSecretsAndNothingElse(t *testing.T) {
	s := &settings{Server: Server{Command: "c", Env: map[string]string{"TOKEN": "hunter2hunter2", "FOLDER": "/srv/notes"}}}
	err := s.toolError(classify(&jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "hunter2hunter2 cannot read /srv/notes/a"}))
	says(t, err, "[redacted] cannot read /srv/notes/a")
	same(t, errors.Is(err, ErrRefused), true)
	same(t, s.toolError(ErrDown), nil)
}
