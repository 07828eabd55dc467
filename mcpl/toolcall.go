package mcpl

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/sdk"
)

// longestCall is how many times the request timeout a call may last in all, however much progress it reports.
const longestCall = 10

type callParams struct {
	Name       string          `json:"name"`
	Arguments  json.RawMessage `json:"arguments"`
	State      json.RawMessage `json:"state,omitempty"`
	Checkpoint string          `json:"checkpoint,omitempty"`
	Meta       struct {
		ProgressToken int64  `json:"progressToken"`
		TraceParent   string `json:"traceparent,omitempty"`
		TraceState    string `json:"tracestate,omitempty"`
	} `json:"_meta"`

	onProgress func(Progress)
}

// A ToolCall asks a server to run one of its tools.
type ToolCall struct {
	Name  string          // the server's own name for the tool
	Input json.RawMessage // a JSON object; empty means no arguments
	// OnProgress, when set, is given the server's reports. Nothing more is read from that server until it returns.
	OnProgress func(Progress)
	// TraceParent and TraceState, when set, are the W3C trace context, which the server is given in _meta.
	TraceParent, TraceState string
}

// CallTool calls a tool. The request timeout starts again whenever the server reports progress, and the server is told
// to cancel when that or ctx ends the call. A tool that ran and failed is a result with IsError, not an error. With
// [ErrUnknownServer] or [ErrDown] the tool has not run, and [ErrRefused] is final. After any other error it may have.
func (r *Registry) CallTool(ctx context.Context, server string, call ToolCall) (result content.Result, err error) {
	var answer error
	err = r.use(server, "call "+call.Name, func(c *conn) (err error) {
		defer func() { answer = c.remote.settings().toolError(err) }()
		if result, err = c.tools.call(ctx, call); errors.Is(err, sdk.ErrExpired) {
			if next := c.entry.renew(ctx, c); next != nil {
				result, err = next.tools.call(ctx, call)
			}
		}
		return err
	})
	if answer != nil {
		err = fmt.Errorf("server %s: call %s: %w", server, call.Name, answer)
	}
	return result, err
}

func (tc *toolClient) call(ctx context.Context, call ToolCall) (content.Result, error) {
	params := callParams{Name: call.Name, Arguments: bytes.TrimSpace(call.Input), onProgress: call.OnProgress}
	params.Meta.TraceParent, params.Meta.TraceState = call.TraceParent, call.TraceState
	if len(params.Arguments) == 0 || string(params.Arguments) == "null" {
		params.Arguments = json.RawMessage("{}")
	}
	if params.Arguments[0] != '{' || !json.Valid(params.Arguments) {
		return content.Result{}, refusedf("its input is not a JSON object")
	}
	known := tc.entry.tool(call.Name)
	if !permits(tc.remote.settings(), tc.access.grant.Load(), known) {
		return content.Result{}, refusedf("the tool is not allowed by the server's grant or filters")
	}
	result, err := tc.callWithState(ctx, known, params)
	switch {
	case err != nil:
		return content.Result{}, classify(err)
	case !result.IsObject():
		return content.Result{}, errors.New("the server's result is not an object")
	}
	return dialect.Result(result), nil
}

// tool returns what is known of a tool. One that is not in the list is left for the server to refuse.
func (e *entry) tool(name string) dialect.Tool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if i := slices.IndexFunc(e.tools.all, func(t dialect.Tool) bool { return t.Name == name }); i >= 0 {
		return e.tools.all[i]
	}
	return dialect.Tool{Tool: content.Tool{Name: name}}
}

func (tc *toolClient) callWithProgress(ctx context.Context, params callParams) (gjson.Result, error) {
	timeout := tc.remote.settings().RequestTimeout
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	quiet := time.AfterFunc(timeout, func() { cancel(timeoutError(timeout)) })
	defer quiet.Stop()
	params.Meta.ProgressToken = tc.progress.add(func(p Progress) {
		quiet.Reset(timeout)
		if params.onProgress != nil {
			params.onProgress(p)
		}
	})
	defer tc.progress.remove(params.Meta.ProgressToken)
	return tc.remote.callWithin(ctx, max(timeout, longestCall*timeout), "tools/call", params)
}

// Progress is a server's report on a tool call.
type Progress struct {
	Done    float64
	Total   float64 // 0 when the server does not know
	Message string
}

// progressTable finds the call that a report is about.
type progressTable struct {
	mu        sync.Mutex
	last      int64
	listeners map[int64]func(Progress)
}

func (t *progressTable) add(listen func(Progress)) (token int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.listeners == nil {
		t.listeners = map[int64]func(Progress){}
	}
	t.last++
	t.listeners[t.last] = listen
	return t.last
}

func (t *progressTable) remove(token int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.listeners, token)
}

func (t *progressTable) report(params gjson.Result) {
	t.mu.Lock()
	listen := t.listeners[params.Get("progressToken").Int()]
	t.mu.Unlock()
	if listen != nil {
		listen(Progress{params.Get("progress").Num, params.Get("total").Num, dialect.OneLine(params.Get("message").Str, 1000)})
	}
}
