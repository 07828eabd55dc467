package turn

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/internal/glob"
	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/models"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/toolbox"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// minSpace is the fewest tokens in which tools and a conversation can be had at all.
const minSpace = 512

// Settings are what a configuration says about turns. They are not changed once in use.
type Settings struct {
	Agents      map[string]*Agent
	Default     string
	Turns       int
	Zone        *time.Location
	HookTimeout time.Duration
	Price       func(model.Model) *models.Price // nil for a model that has none
}

// A Template has the fields of the runtime's Agent, which documents them.
type Template struct {
	Name          string
	Model         model.Model
	Fallback      []model.Model
	System        string
	SystemFunc    func(context.Context) (string, error)
	Tools         []modules.Tool
	EnabledTools  []string
	DisabledTools []string
	Home          modules.Channel
	ShareTrunk    []string
	Reach         []string
	Handover      []string
	RefusalNotice string
	TroubleNotice string
	NoSteer       bool

	ApproveTools       []string
	ApproveDestructive bool
	ApprovalChannel    modules.Channel
	ApprovalTimeout    time.Duration

	MaxToolRounds int
	ToolTimeout   time.Duration
	MaxUnread     int
}

// An Agent is a template that has been checked, with its defaults filled in.
type Agent struct {
	Template
	system string
	kit    *toolbox.Kit
}

// NewAgent reports every mistake in a template. approve may be nil.
func NewAgent(t Template, approve func(context.Context, modules.Turn, string, json.RawMessage) error) (*Agent, error) {
	if slices.Contains(t.models(), nil) {
		return nil, fmt.Errorf("agent %s: it has no model, or a fallback that is nil", t.Name)
	}
	kit, errs := toolbox.NewKit(t.Name, toolbox.Rules{
		Tools: t.Tools, Enabled: t.EnabledTools, Disabled: t.DisabledTools, Reach: t.Reach, Handover: t.Handover, Timeout: t.ToolTimeout, Approve: approve,
		ApproveTools: t.ApproveTools, ApproveDestructive: t.ApproveDestructive, ApprovalChannel: t.ApprovalChannel, ApprovalTimeout: t.ApprovalTimeout,
	})
	a := &Agent{Template: t, system: prompt.System(t.System), kit: kit}
	a.MaxToolRounds, a.MaxUnread = cmp.Or(t.MaxToolRounds, 25), cmp.Or(t.MaxUnread, 50)
	for _, m := range t.models() {
		info := models.Limits(m)
		if space := prompt.Space(info, a.system); space < minSpace {
			errs = append(errs, fmt.Errorf("its model's context of %d tokens leaves no room beside an answer of %d and a system prompt of about %d",
				info.ContextTokens, info.MaxTokens, info.ContextTokens-info.MaxTokens-space))
		}
	}
	if min(t.MaxToolRounds, t.MaxUnread) < 0 {
		errs = append(errs, errors.New("a limit is negative"))
	}
	if (t.Home.Server == "") != (t.Home.ID == "") {
		errs = append(errs, errors.New("its home needs both a server and a channel"))
	}
	for _, pattern := range t.ShareTrunk {
		if err := glob.CheckQualified(pattern); err != nil {
			errs = append(errs, fmt.Errorf("the channels that share its trunk: %w", err))
		}
	}
	for i, err := range errs {
		errs[i] = fmt.Errorf("agent %s: %w", t.Name, err)
	}
	return a, errors.Join(errs...)
}

func (t *Template) models() []model.Model { return append([]model.Model{t.Model}, t.Fallback...) }

// SharesTrunk reports whether a conversation that is spawned on a channel starts from its trunk's context. One that other
// channels can join does so only by a pattern.
func (s *Settings) SharesTrunk(id routestore.Identity, on wasmabi.Channel) bool {
	switch a := s.Agents[id.Agent]; {
	case a == nil:
		return false
	case a.ShareTrunk == nil:
		return id.Scope == wasmabi.ScopeChannel && a.Home == modules.Channel{Server: on.Server, ID: on.ID}
	default:
		return glob.Compile(a.ShareTrunk...).Match(on.Server + "/" + on.ID)
	}
}

// destination says where a turn's final text goes. The zero place is nowhere.
func (a *Agent) destination(turn *conversation.Turn) modules.Place {
	switch {
	case turn.Wake.Kind == conversation.ArrivalClosing:
		return modules.Place{}
	case turn.Conversation.Trunk:
		return modules.Place{Channel: a.Home}
	}
	return turn.Wake.Place()
}
