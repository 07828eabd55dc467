// Package module is the SDK for modules written in Go. A [Module] offers tools and hooks, and each is handed a [Call],
// through which it keeps state, sets timers, emits events and makes HTTP requests.
//
// Build it with GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared, and call [Register] from an init function.
// Instances come and go, so what a module must remember goes in its state. Package moduletest runs a module in a test.
package module

import (
	"errors"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/guests/guest"
	"github.com/ganglion-rt/ganglion/guests/internal/serve"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// Setup holds a module's settings and the host's agents.
type Setup = guest.Setup

// Input is a tool's arguments. A mistake found in reading them fails the call, even if the tool does not look.
type Input = guest.Object

// A Module is what a guest offers. Every field is optional. The writes, timers and events of one call commit together
// when it returns, and not at all if it returns an error or panics.
type Module struct {
	// Requires names what the operator must allow: "state", "timers", "emit", "policy_data" and "http:HOST". Timer
	// and Observe ask for their own permissions.
	Requires []string
	Tools    []Tool
	// Start is called when the host starts or replaces the module. Its place is no channel.
	Start func(*Call) error
	// Seed returns what a new conversation should know. An error fails the spawn.
	Seed func(*Call, Spawn) (string, error)
	// BeforeTurn returns context for one turn.
	BeforeTurn func(*Call) (string, error)
	// Observe is told of each message, reply, spawn and stop.
	Observe func(*Call, ObservationKind) error
	// Timer is called when a timer is due, in the place where it was set, and again later if it fails.
	Timer func(*Call, Timer) error
	// Stop is called when the host stops, replaces or removes the module.
	Stop func(*Call, StopReason) error
}

// ObservationKind says what a module is told of.
type ObservationKind string

// The kinds of observation.
const (
	ObservedMessage ObservationKind = "message"
	ObservedReply   ObservationKind = "reply"
	ObservedSpawn   ObservationKind = "spawn"
	ObservedStop    ObservationKind = "stop"
)

// StopReason tells a module why it is stopped.
type StopReason string

// The reasons to stop.
const (
	StopShutdown StopReason = "shutdown"
	StopReplaced StopReason = "replaced"
	StopRemoved  StopReason = "removed"
)

// A Tool is a function that a model can call.
type Tool struct {
	Name        string
	Description string
	Schema      string // a JSON Schema of its arguments; empty means none
	Run         func(*Call, *Input) (string, error)
}

// A Spawn is a conversation about to begin.
type Spawn struct {
	Key   string
	Trunk bool
}

// A Timer asks for a call of [Module].Timer.
type Timer struct {
	Name string
	At   time.Time
	Data []byte
}

// Register makes this binary a module. configure runs once on each instance. A binary may register several, and the
// configuration's entry then chooses by name.
func Register(name, version string, configure func(Setup) (Module, error)) {
	manifest := wasmabi.Manifest{Name: name, Version: version, Role: wasmabi.RoleModule}
	serve.Register(manifest, func(setup Setup, manifest *wasmabi.Manifest) (serve.Handler, error) {
		m, err := configure(setup)
		m.describe(manifest)
		return func(request *wasmabi.Request, response *wasmabi.Response) {
			if request.Hook != nil {
				response.Result = m.handle(request.Hook, askHost)
			}
		}, err
	})
}

func (m *Module) describe(manifest *wasmabi.Manifest) {
	manifest.Requires = m.Requires
	for _, t := range m.Tools {
		manifest.Tools = append(manifest.Tools, wasmabi.Tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema})
	}
	for _, kind := range []wasmabi.HookKind{
		wasmabi.HookStart, wasmabi.HookSeed, wasmabi.HookBeforeTurn, wasmabi.HookObserve, wasmabi.HookTimer, wasmabi.HookStop,
	} {
		if m.hook(kind) != nil {
			manifest.Handles = append(manifest.Handles, string(kind))
		}
	}
}

func init() {
	serve.RunHook = func(m any, hook *wasmabi.Hook, host serve.Host) *wasmabi.Result {
		return m.(*Module).handle(hook, host)
	}
}

// handle runs one hook against a host, and returns nil for one that m does not handle.
func (m *Module) handle(hook *wasmabi.Hook, host serve.Host) *wasmabi.Result {
	run := m.hook(hook.Kind)
	if run == nil {
		return nil
	}
	c := &Call{
		Now: time.UnixMilli(hook.NowMS), Place: Place(hook.Place), Agent: hook.Agent,
		AuthorID: hook.AuthorID, AuthorName: hook.AuthorName, Text: hook.Text, host: host,
	}
	text, err := run(c, hook)
	if err != nil {
		text, c.attached = err.Error(), nil
	}
	result := &wasmabi.Result{IsError: err != nil}
	if text != "" {
		result.Content = []wasmabi.Block{{Text: strings.ToValidUTF8(text, "\uFFFD")}}
	}
	result.Content = append(result.Content, c.attached...)
	return result
}

func (m *Module) hook(kind wasmabi.HookKind) func(*Call, *wasmabi.Hook) (string, error) {
	switch {
	case kind == wasmabi.HookTool:
		return m.runTool
	case kind == wasmabi.HookStart && m.Start != nil:
		return func(c *Call, _ *wasmabi.Hook) (string, error) { return "", m.Start(c) }
	case kind == wasmabi.HookSeed && m.Seed != nil:
		return func(c *Call, h *wasmabi.Hook) (string, error) { return m.Seed(c, Spawn{h.Name, h.Trunk}) }
	case kind == wasmabi.HookBeforeTurn && m.BeforeTurn != nil:
		return func(c *Call, _ *wasmabi.Hook) (string, error) { return m.BeforeTurn(c) }
	case kind == wasmabi.HookObserve && m.Observe != nil:
		return func(c *Call, h *wasmabi.Hook) (string, error) { return "", m.Observe(c, ObservationKind(h.Name)) }
	case kind == wasmabi.HookTimer && m.Timer != nil:
		return func(c *Call, h *wasmabi.Hook) (string, error) {
			return "", m.Timer(c, Timer{h.Name, time.UnixMilli(h.AtMS), h.Data})
		}
	case kind == wasmabi.HookStop && m.Stop != nil:
		return func(c *Call, h *wasmabi.Hook) (string, error) { return "", m.Stop(c, StopReason(h.Name)) }
	}
	return nil
}

func (m *Module) runTool(c *Call, hook *wasmabi.Hook) (string, error) {
	for _, t := range m.Tools {
		if t.Name != hook.Name {
			continue
		}
		input, err := guest.ParseObject(hook.Data)
		if err != nil {
			return "", err
		}
		text, err := t.Run(c, input)
		if mistakes := input.Err(); mistakes != nil {
			return "", mistakes
		}
		return text, err
	}
	return "", errors.New("there is no tool named " + hook.Name)
}
