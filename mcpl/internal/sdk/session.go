// Package sdk reaches plain MCP servers through the official SDK's client: over Streamable HTTP, and in the revision
// that has no initialize. It gives them the same face as the project's own peer, for the few methods that they share.
package sdk

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	wire "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
	"github.com/ganglion-rt/ganglion/mcpl/internal/oauth"
)

// Stateless is the revision of MCP that has no initialize.
const Stateless = "2026-07-28"

// ErrExpired is the failure of a call that was turned away because the server no longer knows the session. The session
// then ends, as soon as the calls beside it have heard the same.
var ErrExpired = fmt.Errorf("%w: %w", jsonrpc.ErrNotSent, errForgotten)

var errForgotten = errors.New("the server has forgotten the session")

// Options configure a [Session].
type Options struct {
	Name, Version string // the host's
	Revision      string
	// Notified receives notifications about tools and progress, in the form that the project's own peer gives them.
	Notified func(*jsonrpc.Request)
}

// A Link is a way to a server.
type Link interface {
	mcp.Transport
	// cut makes everything that is in flight on the link fail.
	cut()
	// wait returns when the link's goroutines are gone.
	wait()
	// failure returns what broke the link, if it knows better than the SDK.
	failure() error
}

// A Session is a connection through the SDK.
type Session struct {
	link    Link
	options Options
	client  *mcp.ClientSession
	heard   atomic.Int64
	calls   atomic.Int64 // in flight
	expired atomic.Bool
	watcher sync.WaitGroup
	life    context.Context
	end     context.CancelCauseFunc
}

// New returns a session that does nothing until [Session.Connect].
func New(link Link, options Options) *Session {
	s := &Session{link: link, options: options}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// Connect performs the handshake, and returns its result in the form of initialize's.
func (s *Session) Connect(ctx context.Context) (gjson.Result, error) {
	client := mcp.NewClient(&mcp.Implementation{Name: s.options.Name, Version: s.options.Version}, &mcp.ClientOptions{
		Capabilities: &mcp.ClientCapabilities{},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {
			s.options.Notified(&jsonrpc.Request{Method: "notifications/tools/list_changed"})
		},
		ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
			if params, err := encode(req.Params, nil); err == nil {
				s.options.Notified(&jsonrpc.Request{Method: "notifications/progress", Params: params})
			}
		},
	})
	if s.options.Revision == Stateless {
		client.AddSendingMiddleware(withoutFallback)
	}
	defer context.AfterFunc(ctx, s.link.cut)()
	var err error
	if s.client, err = client.Connect(ctx, s.link, &mcp.ClientSessionOptions{ProtocolVersion: s.options.Revision}); err != nil {
		return gjson.Result{}, s.explain(ctx, err)
	}
	s.watcher.Go(func() {
		err := s.client.Wait()
		if err == nil {
			err = errors.New("the server ended the session")
		}
		s.end(s.explain(context.Background(), err))
	})
	return encode(s.client.InitializeResult(), nil)
}

// withoutFallback stops the SDK from trying an older revision than the one that was configured.
func withoutFallback(next mcp.MethodHandler) mcp.MethodHandler {
	var discovery error
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if method == "initialize" {
			return nil, fmt.Errorf("the server does not speak MCP %s: %v", Stateless, discovery) //nolint:errorlint // may be nil
		}
		result, err := next(ctx, method, req)
		if method == "server/discover" {
			discovery = err
		}
		return result, err
	}
}

// Call performs ping, tools/list or tools/call.
func (s *Session) Call(ctx context.Context, method string, params any) (gjson.Result, error) {
	p, err := encode(params, nil)
	if err != nil {
		return gjson.Result{}, err
	}
	s.calls.Add(1)
	defer s.leave()
	if s.expired.Load() { // the session may end before this call would hear so itself
		return gjson.Result{}, ErrExpired
	}
	var result gjson.Result
	t := &tap{}
	switch {
	case method == "tools/call":
		result, err = s.callTool(ctx, t, p)
	case method == "tools/list":
		result, err = s.listTools(ctx, t, p.Get("cursor"))
	case method == "ping" && s.options.Revision == Stateless: // which has no ping
		_, err = s.client.Discover(ctx, nil)
	case method == "ping":
		err = s.client.Ping(ctx, nil)
	default:
		return gjson.Result{}, fmt.Errorf("%s is not part of plain MCP", method)
	}
	if err != nil {
		err = s.explain(ctx, err)
	}
	switch _, answered := errors.AsType[*jsonrpc.Error](err); {
	case answered || err == nil:
		s.heard.Add(1)
	case errors.Is(err, ErrExpired):
		if !s.expired.Swap(true) {
			time.AfterFunc(farewell, func() { s.end(errForgotten) })
		}
		if t.result().Exists() { // the server has answered an earlier round of this call, so it has begun
			err = errForgotten
		}
	case method == "tools/call" && !t.sent.Load():
		err = fmt.Errorf("%w: %w", jsonrpc.ErrNotSent, err)
	}
	return result, err
}

// leave ends a session that has expired with its last call.
func (s *Session) leave() {
	if s.calls.Add(-1) == 0 && s.expired.Load() {
		s.end(errForgotten)
	}
}

func (s *Session) callTool(ctx context.Context, t *tap, params gjson.Result) (gjson.Result, error) {
	call := &mcp.CallToolParams{Name: params.Get("name").Str, Arguments: json.RawMessage(params.Get("arguments").Raw)}
	call.SetProgressToken(params.Get("_meta.progressToken").Int())
	decoded, err := s.client.CallTool(t.in(ctx), call)
	if raw := t.result(); raw.Get("content").Exists() {
		return raw, nil
	}
	return encode(decoded, err)
}

func (s *Session) listTools(ctx context.Context, t *tap, cursor gjson.Result) (gjson.Result, error) {
	t.emptyCursor = cursor.Exists() && cursor.Str == ""
	decoded, err := s.client.ListTools(t.in(ctx), &mcp.ListToolsParams{Cursor: cursor.Str})
	// In the stateless revision the SDK's list counts, since it leaves out the tools that the revision forbids.
	if raw := t.result(); raw.IsObject() && s.options.Revision != Stateless {
		return raw, nil
	}
	return encode(decoded, err)
}

// explain tells a server's own answer from the failures that the SDK also words as JSON-RPC errors.
func (s *Session) explain(ctx context.Context, err error) error {
	if errors.Is(err, ErrExpired) {
		return ErrExpired
	}
	if needed, ok := errors.AsType[*oauth.NeededError](err); ok {
		return needed
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if broken := s.link.failure(); broken != nil {
		return broken
	}
	if answer, ok := errors.AsType[*wire.Error](err); ok && !errors.Is(err, mcp.ErrConnectionClosed) &&
		answer.Message != "rejected by transport" {
		return &jsonrpc.Error{Code: int(answer.Code), Message: answer.Message, Data: answer.Data}
	}
	return err
}

func encode[T any](value T, err error) (gjson.Result, error) {
	if err != nil {
		return gjson.Result{}, err
	}
	data, err := json.Marshal(value)
	return gjson.ParseBytes(data), err
}

// Done is closed when the session has ended.
func (s *Session) Done() <-chan struct{} { return s.life.Done() }

// Err says why the session ended.
func (s *Session) Err() error { return context.Cause(s.life) }

// Heard counts the answers that have arrived.
func (s *Session) Heard() int64 { return s.heard.Load() }

// Close gives the server a moment to hear that the session is over, and then cuts the link.
func (s *Session) Close() {
	s.end(errors.New("the connection was closed"))
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	defer context.AfterFunc(ctx, s.link.cut)()
	if s.client != nil {
		_ = s.client.Close() // the session is over whether or not the server heard
	}
	s.link.cut()
}

// Wait returns when the session's goroutines are gone, which takes a closed transport.
func (s *Session) Wait() {
	s.watcher.Wait()
	s.link.wait()
}
