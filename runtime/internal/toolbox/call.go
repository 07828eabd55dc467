package toolbox

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// Texts holds what was too long to show a turn whole.
type Texts interface {
	Keep(ctx context.Context, text string) (id int64, err error)
	// Read returns up to limit bytes of a text, and the size of all of it.
	Read(ctx context.Context, id int64, offset, limit int) (part string, size int, err error)
}

// A Caller is a turn, as its calls see it. It must not change while they run.
type Caller struct {
	Turn  conversation.Turn
	About modules.Turn
	To    modules.Place
	Box   *Box // that the model was offered
	Kit   *Kit // the agent's now, which may allow less
	Room  int
	Texts Texts
}

var (
	errDenied  = errors.New("the call was not approved")
	errUnknown = errors.New(conversation.OutcomeUnknown) //nolint:staticcheck // it is whole sentences, for the model
)

// Call checks, approves and runs one of a turn's calls, and returns that it was called or awaits approval. It calls
// starting just before the call leaves, and fails if that does, if ctx cuts the call off, or if a long result cannot be kept.
func (tb *Toolbox) Call(ctx context.Context, c *Caller, index int, starting func() error) (conversation.Result, error) {
	call := c.Turn.Calls[index]
	t, refusal := tb.check(ctx, c, &call)
	if refusal == nil {
		var awaiting *conversation.Awaiting
		if awaiting, refusal = tb.approve(ctx, c, t, &call); awaiting != nil {
			return *awaiting, nil
		}
	}
	called, err := tb.perform(ctx, c, t, call, refusal, starting)
	if err == nil {
		called.Result.Content, err = prompt.FitResult(called.Result.Content, c.Room, len(c.Turn.Calls),
			func(whole string) (int64, error) { return c.Texts.Keep(ctx, whole) })
	}
	return called, err
}

// perform runs a call, unless there is a reason why not, and reports what came of it.
func (tb *Toolbox) perform(ctx context.Context, c *Caller, t *tool, call conversation.Call, err error, starting func() error) (conversation.Called, error) {
	called, name, start := conversation.Called{Call: call.Index}, text.Clip(call.Name, 100), time.Now()
	known := "unknown"
	if t != nil {
		name, known = t.Name, t.Name
	}
	ctx, span := tb.opts.Spans.Tool(ctx, known, call.ID)
	defer func() {
		span.End(string(cmp.Or(called.Outcome, conversation.CallCancelled)), called.Outcome != conversation.CallOK)
	}()
	if err == nil {
		if err = starting(); err == nil {
			err = tb.run(ctx, c, t, call.Input, &called)
		} else if !errors.Is(err, conversation.ErrSteered) {
			return called, err
		}
	}
	if err != nil && ctx.Err() != nil {
		return called, context.Cause(ctx)
	}
	if err != nil {
		called.Result = content.ErrorResult(err.Error())
	}
	called.Result.Content = WithoutSecrets(called.Result.Content, tb.opts.Store.Secrets.Filter())
	called.Outcome = outcome(called.Result, err)

	e := c.Turn.About(trace.ToolCalled)
	e.Tool, e.Outcome, e.Duration = name, string(called.Outcome), time.Since(start)
	if called.Result.IsError {
		e.Error = text.Clip(content.JoinText(called.Result.Content), 300)
	}
	tb.opts.Bus.Emit(&e)
	return called, nil
}

func outcome(result content.Result, err error) conversation.CallOutcome {
	switch {
	case errors.Is(err, errDenied):
		return conversation.CallDenied
	case errors.Is(err, conversation.ErrSteered):
		return conversation.CallCancelled
	case errors.Is(err, errUnknown):
		return conversation.CallUnknown
	case result.IsError:
		return conversation.CallFailed
	}
	return conversation.CallOK
}

// check finds a call's tool, mends its arguments, and says why the call may not run, if it may not.
func (tb *Toolbox) check(ctx context.Context, c *Caller, call *conversation.Call) (*tool, error) {
	t := c.Box.byAlias[call.Name]
	if t == nil || !c.Kit.allows(t.Name) {
		return nil, fmt.Errorf("there is no tool %q", text.Clip(call.Name, 100))
	}
	if json.Valid(call.Input) {
		call.Input = t.schema.arguments(call.Input)
	}
	if !bytes.HasPrefix(bytes.TrimSpace(call.Input), []byte("{")) {
		return t, errors.New("the arguments are not a whole JSON object")
	}
	return t, tb.confine(ctx, c, t, call.Input)
}

func (tb *Toolbox) run(ctx context.Context, c *Caller, t *tool, input json.RawMessage, called *conversation.Called) (err error) {
	timeout := c.Kit.rules.Timeout
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v. %w", timeout, errUnknown))
	defer cancel()
	own := &builtinCall{Caller: c, opts: &tb.opts}
	called.Result, err = callback.Run(ctx, tb.opts.Callbacks, callback.Turn, "tool "+t.Name, 0, func(ctx context.Context) (content.Result, error) {
		switch {
		case t.builtin != nil:
			return own.run(ctx, t.builtin, input)
		case t.server != "":
			return tb.callServer(ctx, t, input)
		}
		return t.Run(ctx, c.About, input)
	})
	if err == nil && !called.Result.IsError {
		called.Post, called.Posted = own.post, postedBy(t, input, c.To)
		called.Handover = own.handover
	}
	return err
}

func (tb *Toolbox) callServer(ctx context.Context, t *tool, input json.RawMessage) (content.Result, error) {
	call := mcpl.ToolCall{Name: t.remoteName, Input: input}
	call.TraceParent, call.TraceState = tb.opts.Spans.Headers(ctx)
	result, err := tb.opts.Fleet.Registry().CallTool(ctx, t.server, call)
	if err != nil && !errors.Is(err, mcpl.ErrDown) && !errors.Is(err, mcpl.ErrRefused) && !errors.Is(err, mcpl.ErrUnknownServer) {
		err = fmt.Errorf("%w. %w", err, errUnknown)
	}
	return result, err
}

var posting = regexp.MustCompile(`(?i)send|post|reply|publish`)

// postedBy returns the texts that a server's own tool may have posted in a place. MCP has no mark for such a tool, so
// it is known by its name, and by arguments that name the place. A tool may take the last part of a channel's id.
func postedBy(t *tool, input json.RawMessage, to modules.Place) (texts []string) {
	if t.server == "" || t.server != to.Channel.Server || t.ReadOnly || !posting.MatchString(t.remoteName) {
		return nil
	}
	for _, value := range gjson.ParseBytes(input).ForEach {
		texts = append(texts, value.String())
	}
	namesChannel := func(s string) bool { return s != "" && (s == to.Channel.ID || strings.HasSuffix(to.Channel.ID, ":"+s)) }
	if !slices.ContainsFunc(texts, namesChannel) || to.Thread != "" && !slices.Contains(texts, to.Thread) {
		return nil
	}
	return slices.DeleteFunc(texts, func(s string) bool { return namesChannel(s) || s == to.Thread })
}
