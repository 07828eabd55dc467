package mcpl

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

// The errors of a [Registry], to be tested with [errors.Is].
var (
	// ErrExists says that a server with that id is in the registry already.
	ErrExists = errors.New("a server with this id is already registered")
	// ErrUnknownServer says that no server with that id is in the registry.
	ErrUnknownServer = errors.New("no such server")
	// ErrUnknownChannel says that the server has not registered that channel.
	ErrUnknownChannel = errors.New("no such channel")
	// ErrDown says that nothing was sent, because the server is not connected or takes no input.
	ErrDown = errors.New("not connected")
	// ErrRefused says that the grant, a filter or the server itself refuses, so that trying again will not help.
	ErrRefused = errors.New("refused")
	// ErrServerFault says that the server answered a post with an error of its own, which may pass or may not: servers
	// give the same one for an outage of their platform and for a missing permission.
	ErrServerFault = errors.New("the server failed")
	// ErrTryLater says that the server answered a post with an error that is marked retryable, as during an outage of its
	// platform. To send it again is safe.
	ErrTryLater = errors.New("the server cannot post it now")
	// ErrUnconfirmed says that a post may be showing, in part or in the wrong thread, or that its server has left it
	// unanswered for minutes. To send it again could repeat it.
	ErrUnconfirmed = errors.New("unconfirmed")
	// ErrClosed says that the registry has stopped its intake, and launches nothing more.
	ErrClosed = errors.New("the registry is closing")
)

// ErrBusy is for a [Handler] to return from Admit, Infer or Command. It tells the server to try again later, and is not logged.
var ErrBusy = errors.New("the host is not taking this now; try again")

// The error codes of MCPL that are not about the grant, and one for the host's own refusals.
const (
	codeUnavailable         = -32000
	codeChannelNotPermitted = -32017
	codeUnknownChannel      = -32023
)

// errorData is what the host's errors may tell a server.
type errorData struct {
	Retryable  bool   `json:"retryable,omitempty"`
	Capability string `json:"capability,omitempty"`
	FeatureSet string `json:"featureSet,omitempty"`
	ChannelID  string `json:"channelId,omitempty"`
	Field      string `json:"field,omitempty"`
	Reason     string `json:"reason,omitempty"`
}

func wireError(code int, message string, data errorData) *jsonrpc.Error {
	encoded, _ := json.Marshal(data) // it holds only strings and a flag
	return &jsonrpc.Error{Code: code, Message: message, Data: encoded}
}

func tryLater(why string) *jsonrpc.Error {
	return wireError(codeUnavailable, "Try again later: "+why, errorData{Retryable: true})
}

func invalidParams(flaw *dialect.Flaw) *jsonrpc.Error {
	return wireError(jsonrpc.CodeInvalidParams, "Invalid params: "+flaw.Error(), errorData{Field: flaw.Field, Reason: flaw.Reason})
}

// denied returns nil for a nil denial.
func denied(d *grant.Denial) *jsonrpc.Error {
	if d == nil {
		return nil
	}
	return wireError(d.Code, d.Message, errorData{Capability: d.Capability, FeatureSet: d.FeatureSet, Reason: string(d.Reason)})
}

// classify marks the failure of a call with the sentinel that tells whether it is worth another try.
func classify(err error) error {
	if answer, ok := errors.AsType[*jsonrpc.Error](err); ok && !answer.Retryable() {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if errors.Is(err, ErrLoginNeeded) {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	if errors.Is(err, jsonrpc.ErrNotSent) {
		return fmt.Errorf("%w: %w", ErrDown, err)
	}
	return err
}

func refusedf(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// unimplemented reports whether a server answered that it does not know a method.
func unimplemented(err error) bool {
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && answer.Code == jsonrpc.CodeMethodNotFound
}
