package toolbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

var (
	// ErrAwait is what [Rules].Approve returns to have a call wait for a person.
	ErrAwait = errors.New("the call must await approval")
	// ErrUnavailable says that an approved call's tool is not there now.
	ErrUnavailable = errors.New("the tool is not available")
	// ErrWithdrawn says that an approved call's server is up, and its tool is no longer listed or allowed.
	ErrWithdrawn = errors.New("the tool has been withdrawn")
)

// guards reports whether every call of a tool awaits approval.
func (k *Kit) guards(name string, destructive bool) bool {
	return !steers(name) && (k.guarded.Match(name) || k.rules.ApproveDestructive && destructive)
}

// approve returns the request for a call that must await approval, or why it may not run, or neither.
func (tb *Toolbox) approve(ctx context.Context, c *Caller, t *tool, call *conversation.Call) (*conversation.Awaiting, error) {
	rules := &c.Kit.rules
	var verdict error
	if rules.Approve != nil {
		verdict = tb.opts.Callbacks.Do(ctx, callback.Turn, "the approval of tool "+t.Name, rules.Timeout,
			func(ctx context.Context) error { return rules.Approve(ctx, c.About, t.Name, call.Input) })
	}
	switch {
	case verdict != nil && !errors.Is(verdict, ErrAwait):
		return nil, fmt.Errorf("%w: %w", errDenied, verdict)
	case verdict == nil && !c.Kit.guards(t.Name, t.Destructive):
		return nil, nil
	case c.Turn.ID == 0:
		return nil, fmt.Errorf("%w: it needs a person's approval, and a one-shot run cannot wait for that", errDenied)
	}
	input, err := exact(call.Input, t.InputSchema)
	if err != nil {
		return nil, fmt.Errorf("the arguments: %s", text.Clip(err.Error(), 1000))
	}
	return &conversation.Awaiting{
		Request: conversation.ApprovalRequest{Call: call.Index, Tool: t.Name, Input: input, Timeout: rules.ApprovalTimeout},
		Channel: rules.ApprovalChannel,
	}, nil
}

// exact checks arguments against their schema, and returns them in one spelling, which no two readers can take
// differently: with each name once, and in order. A schema that cannot be read is left to the tool.
func exact(input, schemaJSON json.RawMessage) (json.RawMessage, error) {
	var spelt, plain any // numbers as they were written, and as the validator wants them
	decoder := json.NewDecoder(bytes.NewReader(input))
	decoder.UseNumber()
	if err := errors.Join(decoder.Decode(&spelt), json.Unmarshal(input, &plain)); err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	if json.Unmarshal(schemaJSON, &schema) == nil {
		if schema.Schema != "" && !strings.Contains(schema.Schema, "/draft/20") {
			schema.Schema = "http://json-schema.org/draft-07/schema#"
		} else {
			schema.Schema = ""
		}
		if resolved, err := schema.Resolve(nil); err == nil {
			if err := resolved.Validate(plain); err != nil {
				return nil, err
			}
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(spelt)
	return bytes.TrimSpace(out.Bytes()), err
}

// CallApproved runs a stored call with its arguments as they are. It calls starting just before the call leaves. It fails
// if that does, if ctx cuts the call off, or with [ErrUnavailable] or [ErrWithdrawn].
func (tb *Toolbox) CallApproved(ctx context.Context, c *Caller, name string, input json.RawMessage, starting func() error) (conversation.Called, error) {
	tools, servers := tb.gather(c.Kit)
	at := slices.IndexFunc(tools, func(t tool) bool { return t.Name == name })
	ofServer := slices.DeleteFunc(slices.Clone(servers), func(s mcpl.ServerTools) bool { return !strings.HasPrefix(name, s.Prefix+"--") })
	if at < 0 && len(ofServer) > 0 && !slices.ContainsFunc(ofServer, func(s mcpl.ServerTools) bool { return s.Down || s.Pending || !s.Known }) {
		return conversation.Called{}, ErrWithdrawn
	}
	if at < 0 || slices.ContainsFunc(servers, func(s mcpl.ServerTools) bool { return s.Server == tools[at].server && s.Down }) {
		return conversation.Called{}, ErrUnavailable
	}
	return tb.perform(ctx, c, &tools[at], conversation.Call{ToolCall: model.ToolCall{Name: name, Input: input}}, nil, starting)
}

// Unannotated returns a warning about the tools of a server that an agent would need approval for if they said what they
// do, or "".
func (tb *Toolbox) Unannotated(k *Kit, server string) string {
	if !k.rules.ApproveDestructive {
		return ""
	}
	tools, _ := tb.gather(k)
	var names []string
	for _, t := range tools {
		if t.server == server && t.Unannotated && !k.guards(t.Name, false) {
			names = append(names, t.Name)
		}
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf("agent %s calls these with no approval, since they have no annotations; list the destructive ones in approve_tools: %s", k.agent, list(names))
}
