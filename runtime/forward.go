package runtime

import (
	"bytes"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// served has each command's half that runs on the leader, by its name.
var served = map[string]func(context.Context, *core, *gob.Decoder) (json.RawMessage, error){}

// A request is an envelope and then the command's input. It is gob, which unlike JSON keeps bytes that are not UTF-8.
type envelope struct{ Command, Actor, Trace string }

// A response is the leader's answer.
type response struct {
	Output  json.RawMessage `json:"output,omitempty"`
	Message string          `json:"error,omitempty"`
	Codes   []string        `json:"codes,omitempty"` // of the errors that it wraps
}

// errorCodes has the errors that [errors.Is] finds on a follower as it would on the leader.
var errorCodes = map[string]error{
	"leader_lost": ErrLeaderLost, "quiesced": ErrQuiesced, "deadline": context.DeadlineExceeded,
	"not_found": record.ErrNotFound, "settled": record.ErrSettled, "busy": record.ErrBusy,
	"exists": mcpl.ErrExists, "unknown_server": mcpl.ErrUnknownServer, "unknown_channel": mcpl.ErrUnknownChannel,
	"down": mcpl.ErrDown, "refused": mcpl.ErrRefused, "server_fault": mcpl.ErrServerFault, "login_needed": mcpl.ErrLoginNeeded,
}

// A leaderError is an error that the leader returned.
type leaderError response

func (e leaderError) Error() string { return e.Message }

func (e leaderError) Unwrap() (errs []error) {
	for _, code := range e.Codes {
		if err := errorCodes[code]; err != nil {
			errs = append(errs, err)
		}
	}
	return errs
}

// forward refuses a callback: it belongs to a term that has ended, and a deposed leader changes nothing.
func (cmd *command[In, Out]) forward(ctx context.Context, rt *Runtime, in In) (out Out, err error) {
	switch {
	case rt.node == nil: // the call came just before the core
		return out, refused(cmd.name, ErrNotStarted)
	case rt.callbacks.Within(ctx):
		return out, refused(cmd.name, ErrLeaderLost)
	}
	return cmd.sendBy(ctx, rt.node.member, rt.spans.Stored(ctx), in)
}

func (cmd *command[In, Out]) sendBy(ctx context.Context, member cluster.Member, trace string, in In) (out Out, err error) {
	var request bytes.Buffer
	encoder := gob.NewEncoder(&request)
	if err := errors.Join(encoder.Encode(envelope{cmd.name, actor(ctx), trace}), encoder.Encode(in)); err != nil {
		return out, err
	}
	answer, err := member.Call(ctx, request.Bytes())
	if err != nil {
		return out, fmt.Errorf("%s: %w", cmd.name, err)
	}
	var r response
	if err = json.Unmarshal(answer, &r); err == nil && r.Output != nil {
		err = json.Unmarshal(r.Output, &out)
	}
	if err == nil && r.Message != "" {
		err = leaderError(r)
	}
	return out, err
}

func (cmd *command[In, Out]) serve(ctx context.Context, c *core, request *gob.Decoder) (json.RawMessage, error) {
	var in In
	if err := request.Decode(&in); err != nil {
		return nil, err
	}
	out, err := cmd.on(ctx, c, in)
	output, encodeErr := json.Marshal(out)
	return output, errors.Join(err, encodeErr)
}

// respond answers a follower's request.
func (c *core) respond(ctx context.Context, request []byte) []byte {
	var e envelope
	var r response
	decoder := gob.NewDecoder(bytes.NewReader(request))
	err := decoder.Decode(&e)
	if serve := served[e.Command]; serve != nil {
		r.Output, err = serve(WithActor(c.rt.spans.Within(ctx, e.Trace), e.Actor), c, decoder)
	} else if err == nil {
		err = fmt.Errorf("the leader runs version %s, which has no call %s", c.rt.initial.Version, e.Command)
	}
	if errors.Is(err, ErrStopping) {
		err = fmt.Errorf("%s: %w", e.Command, ErrLeaderLost)
	}
	if err != nil {
		r.Message = c.rt.secrets.Filter().Text(err.Error())
	}
	for code, known := range errorCodes {
		if errors.Is(err, known) {
			r.Codes = append(r.Codes, code)
		}
	}
	answer, _ := json.Marshal(r) // Output is JSON already
	return answer
}
