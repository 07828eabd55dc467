package mcpl

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

// maxCommands is how many host commands may be in progress on one connection.
const maxCommands = 8

type commandFunc = func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error)

// A commandServer answers host/command, or ganglion/cursors. These do not join the inbox, where a resume could wait for ever behind the
// messages that a quiesce holds up.
type commandServer struct {
	remote  *remote
	deny    func(*settings) *jsonrpc.Error // nil for a server that may ask
	ready   <-chan struct{}                // closed when the policy exchange is over
	run     commandFunc
	workers *sync.WaitGroup
	slots   chan struct{}
}

func (c *conn) newCommandServer(deny func(*settings) *jsonrpc.Error, run commandFunc) *commandServer {
	return &commandServer{remote: c.remote, deny: deny, ready: c.inbox.released, run: run, workers: &c.workers, slots: make(chan struct{}, maxCommands)}
}

// start runs on the reading goroutine, and never waits.
func (s *commandServer) start(req *jsonrpc.Request) {
	if refusal := s.screen(req); refusal != nil {
		s.remote.refuse(req, refusal)
		return
	}
	select {
	case s.slots <- struct{}{}:
	default:
		s.remote.refuse(req, tryLater("too many host commands are in progress"))
		return
	}
	params := json.RawMessage(req.Params.Raw)
	s.workers.Go(func() {
		result, refusal := s.answer(req, params)
		<-s.slots
		if refusal != nil {
			s.remote.refuse(req, refusal)
		} else {
			req.Reply(result)
		}
	})
}

func (s *commandServer) screen(req *jsonrpc.Request) *jsonrpc.Error {
	denial := s.deny(s.remote.settings())
	if denial == nil && req.ID == nil {
		return invalidParams(&dialect.Flaw{Field: "id", Reason: "is required, or nobody would get the answer"})
	}
	return denial
}

func denyCommands(s *settings) *jsonrpc.Error {
	if s.HostCommands {
		return nil
	}
	return wireError(grant.CodeCapabilityDenied, "Capability denied: host/command; it needs host_commands = true", errorData{Capability: "host/command"})
}

func (s *commandServer) answer(req *jsonrpc.Request, params json.RawMessage) (json.RawMessage, *jsonrpc.Error) {
	select {
	case <-s.ready:
	case <-s.remote.ctx.Done():
		return nil, tryLater("the connection is closing")
	}
	if refusal := s.screen(req); refusal != nil { // the settings may have changed during the wait
		return nil, refusal
	}
	result, err := s.run(s.remote.ctx, s.remote.id, params)
	if errors.Is(err, ErrBusy) {
		return nil, tryLater("the host is not taking commands now")
	} else if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternal, Message: "The command failed"}
	}
	return result, nil
}
