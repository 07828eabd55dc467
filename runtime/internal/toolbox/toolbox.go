// Package toolbox offers tools to models and runs their calls.
//
// offer.go gathers the built-in tools and those of the agent, the modules and the servers into one [Box] that every
// provider takes. One tool that a provider would refuse fails a whole request, so each is adapted (adapt.go, schema.go)
// or else left out. lanes.go says when a call may start, call.go checks and runs it, and approve.go says
// whether it waits for a person. builtin.go and
// channels.go are the built-in tools.
package toolbox

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/glob"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/bus"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/fleet"
	"github.com/ganglion-rt/ganglion/runtime/internal/modhost"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/spans"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// Options are a toolbox's parts.
type Options struct {
	Store     *store.Store
	Fleet     *fleet.Fleet
	Modules   *modhost.Registry
	Bus       *bus.Bus
	Callbacks *callback.Runner
	Log       *zap.Logger
	Spans     *spans.Tracer
}

// A Toolbox is safe for concurrent use.
type Toolbox struct {
	opts      Options
	freed     func(server string)
	adapter   adapter
	omissions omissions
	callers   callers
}

// New returns a toolbox. It calls freed, which must not block, when a turn has stopped calling a server for which others
// may be waiting.
func New(opts Options, freed func(server string)) *Toolbox { return &Toolbox{opts: opts, freed: freed} }

// Rules are what a configuration says about one agent's tools.
type Rules struct {
	Tools             []modules.Tool
	Enabled, Disabled []string
	Reach             []string
	Handover          []string // agents
	Timeout           time.Duration
	// Approve, if it is set, is asked before each call.
	Approve func(ctx context.Context, turn modules.Turn, tool string, input json.RawMessage) error

	// The calls that await approval, and where and how long they do.
	ApproveTools       []string
	ApproveDestructive bool
	ApprovalChannel    modules.Channel
	ApprovalTimeout    time.Duration
}

// A Kit is an agent's [Rules], checked. It is immutable.
type Kit struct {
	agent                             string
	rules                             Rules
	enabled, disabled, reach, guarded glob.Patterns
}

// NewKit returns a kit, and every mistake in its rules.
func NewKit(agent string, rules Rules) (*Kit, []error) {
	var errs []error
	for i, tool := range rules.Tools {
		if _, err := adaptSchema(tool.InputSchema); err != nil {
			errs = append(errs, fmt.Errorf("tool %s: %w", tool.Name, err))
		} else if tool.Name == "" || tool.Run == nil {
			errs = append(errs, fmt.Errorf("tool %d needs a name and a Run", i+1))
		} else if isBuiltin(tool.Name) || tool.Name == handoverTool && len(rules.Handover) > 0 || slices.ContainsFunc(rules.Tools[:i], func(u modules.Tool) bool { return u.Name == tool.Name }) {
			errs = append(errs, fmt.Errorf("the tool name %s is taken", tool.Name))
		}
	}
	if rules.Timeout = cmp.Or(rules.Timeout, 5*time.Minute); rules.Timeout < 0 {
		errs = append(errs, errors.New("the tool timeout is negative"))
	}
	if rules.ApprovalTimeout = cmp.Or(rules.ApprovalTimeout, 8*time.Hour); rules.ApprovalTimeout < 0 {
		errs = append(errs, errors.New("the approval timeout is negative"))
	}
	if (rules.ApprovalChannel.Server == "") != (rules.ApprovalChannel.ID == "") {
		errs = append(errs, errors.New("its approval channel needs both a server and a channel"))
	}
	return &Kit{
		agent, rules, glob.Compile(rules.Enabled...), glob.Compile(rules.Disabled...), glob.Compile(rules.Reach...), glob.Compile(rules.ApproveTools...),
	}, errs
}

// steers reports whether a tool is one by which a turn steers itself. Those need not be enabled, and are offered first.
func steers(tool string) bool { return tool == conversation.SkipTool || tool == prompt.ReadTool }

func (k *Kit) allows(tool string) bool {
	return (steers(tool) || tool == handoverTool && len(k.rules.Handover) > 0 || k.rules.Enabled == nil || k.enabled.Match(tool)) && !k.disabled.Match(tool)
}
