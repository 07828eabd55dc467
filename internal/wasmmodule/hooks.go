package wasmmodule

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// Start implements [modules.Module].
func (m *Module) Start(ctx context.Context, host modules.Host) (hooks modules.Hooks, err error) {
	m.host = host
	if m.places, err = newPlaceSealer(host.Secret()); err != nil {
		return modules.Hooks{}, err
	}
	if m.handles(wasmabi.HookStart) {
		if _, err := m.newCall(modules.Place{}).runHook(ctx, wasmabi.Hook{Kind: wasmabi.HookStart}); err != nil {
			return modules.Hooks{}, err
		}
	}
	for _, t := range m.manifest.Tools {
		hooks.Tools = append(hooks.Tools, m.tool(t))
	}
	if m.handles(wasmabi.HookSeed) {
		hooks.Seed = m.seed
	}
	if m.handles(wasmabi.HookBeforeTurn) {
		hooks.BeforeTurn = m.beforeTurn
	}
	if m.handles(wasmabi.HookObserve) {
		hooks.Observe = m.observe
	}
	if m.handles(wasmabi.HookTimer) {
		hooks.Timer = m.fire
	}
	return hooks, nil
}

// Stop implements [modules.Module]. It does not close the module.
func (m *Module) Stop(ctx context.Context, reason modules.StopReason) error {
	if !m.handles(wasmabi.HookStop) {
		return nil
	}
	c := m.newCall(modules.Place{})
	c.replaced = reason == modules.StopReplaced
	_, err := c.runHook(ctx, wasmabi.Hook{Kind: wasmabi.HookStop, Name: string(reason)})
	return err
}

func (m *Module) handles(kind wasmabi.HookKind) bool {
	return slices.Contains(m.manifest.Handles, string(kind))
}

func (m *Module) tool(t wasmabi.Tool) modules.Tool {
	tool := modules.Tool{Tool: content.Tool{Name: t.Name, Description: t.Description}}
	if t.InputSchema != "" {
		tool.InputSchema = json.RawMessage(t.InputSchema)
	}
	tool.Run = func(ctx context.Context, turn modules.Turn, input json.RawMessage) (content.Result, error) {
		hook := hookOf(wasmabi.HookTool, turn.Agent, turn.Message)
		if hook.Name, hook.Data = t.Name, input; len(input) == 0 {
			hook.Data = []byte("{}")
		}
		return m.newCall(turn.Message.Place).run(ctx, hook)
	}
	return tool
}

func (m *Module) seed(ctx context.Context, s modules.Spawn) ([]content.Block, error) {
	hook := hookOf(wasmabi.HookSeed, s.Agent, s.Message)
	hook.Name, hook.Trunk = s.Key, s.Trunk
	return m.newCall(s.Message.Place).runHook(ctx, hook)
}

func (m *Module) beforeTurn(ctx context.Context, t modules.Turn) ([]content.Block, error) {
	c := m.newCall(t.Message.Place)
	c.inTurn = true
	return c.runHook(ctx, hookOf(wasmabi.HookBeforeTurn, t.Agent, t.Message))
}

func (m *Module) observe(ctx context.Context, o modules.Observation) error {
	hook := hookOf(wasmabi.HookObserve, "", o.Message)
	hook.Name, hook.AtMS = string(o.Kind), o.Time.UnixMilli()
	c := m.newCall(o.Message.Place)
	c.inTurn = o.Kind == modules.ObservedReply
	_, err := c.runHook(ctx, hook)
	return err
}

func hookOf(kind wasmabi.HookKind, agent string, m modules.Message) wasmabi.Hook {
	return wasmabi.Hook{
		Kind: kind, Agent: agent, AuthorID: validText(m.AuthorID), AuthorName: validText(m.AuthorName), Text: validText(m.Text),
	}
}

func validText(s string) string { return strings.ToValidUTF8(s[:min(len(s), wasmabi.MaxText)], "") }

// runHook runs a hook other than a tool, for which a failed result is an error.
func (c *call) runHook(ctx context.Context, hook wasmabi.Hook) ([]content.Block, error) {
	result, err := c.run(ctx, hook)
	if err == nil && result.IsError {
		return nil, fmt.Errorf("%s: its %s hook failed: %.2000q", c.module.guest.Name(), hook.Kind, content.JoinText(result.Content))
	}
	return result.Content, err
}

// run calls the guest with its scope to itself, and commits what it did if it succeeds.
func (c *call) run(ctx context.Context, hook wasmabi.Hook) (content.Result, error) {
	m := c.module
	if m.allowed.has(mayState) || m.allowed.has(mayTimers) {
		unlock, err := m.scopes.Lock(ctx, c.scope)
		if err != nil {
			return content.Result{}, err
		}
		defer unlock()
	}
	if c.fired != nil {
		if armed, err := c.takeFired(ctx); !armed {
			return content.Result{}, err
		}
	}
	hook.NowMS, hook.Place = m.host.Now().UnixMilli(), m.places.seal(c.place)
	answer, err := m.guest.Call(ctx, string(appendPlace(nil, modules.Place{Channel: c.scope})), &hook, c.answer)
	if err != nil {
		return content.Result{}, err
	}
	if answer == nil && hook.Kind == wasmabi.HookTool {
		return content.Result{}, fmt.Errorf("%s: it did not handle its tool %q", m.guest.Name(), hook.Name)
	}
	result, err := resultOf(answer)
	if err == nil && !result.IsError {
		err = c.commit(ctx)
	}
	if err != nil {
		return content.Result{}, fmt.Errorf("%s: %w", m.guest.Name(), err)
	}
	return result, nil
}

func resultOf(answer *wasmabi.Result) (result content.Result, err error) {
	if answer == nil {
		return result, nil
	}
	result.IsError = answer.IsError
	for _, b := range answer.Content {
		switch medium, _, _ := strings.Cut(b.MIMEType, "/"); {
		case len(b.Data) == 0 && b.Text == "":
		case len(b.Data) == 0:
			result.Content = append(result.Content, content.Text(b.Text))
		case medium == string(content.TypeImage) || medium == string(content.TypeAudio):
			result.Content = append(result.Content, content.Block{Type: content.Type(medium), Data: b.Data, MIMEType: b.MIMEType})
		default:
			return result, errors.New("its result has data that is neither an image nor audio")
		}
	}
	return result, nil
}
