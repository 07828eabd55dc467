package runtime

import (
	"context"
	"errors"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/models"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// Status is a runtime at a glance.
type Status struct {
	State     State            `json:"state"`
	Hold      string           `json:"hold,omitempty"`  // why routing is held, if it is
	Store     string           `json:"store,omitempty"` // while it is open: [StoreOK], or why writes fail
	Started   time.Time        `json:"started,omitzero"`
	Policy    record.Policy    `json:"policy"`
	Models    []ModelStatus    `json:"models"`
	Modules   []string         `json:"modules"`
	Servers   []mcpl.Status    `json:"servers"` // without those that are closed for good, or in-process
	Schedules []ScheduleStatus `json:"schedules,omitempty"`
	Nodes     []NodeStatus     `json:"nodes,omitempty"` // of a cluster, while its database answers
	// NoLeader says that a node of a cluster could not get the leader's status, and Store says why. Only State, Nodes,
	// Warnings, Counts and Usage are then known.
	NoLeader bool `json:"no_leader,omitempty"`
	// Warnings name the channels of schedules and webhooks that their servers have not registered, and nodes that differ.
	Warnings []string `json:"warnings,omitempty"`
	// Closed says, by id, why configured servers have closed for good since the last reload.
	Closed map[string]string `json:"closed,omitempty"`

	Conversations int `json:"conversations"` // the live ones, trunks included
	Approvals     int `json:"approvals"`     // calls that wait for one
	Parked        int `json:"parked"`
	Backlog       int `json:"backlog"` // events that are stored and not yet routed
	Turns         int `json:"turns"`   // begun and not ended, but for those that wait for the budget
	Unsent        int `json:"unsent"`  // replies that are stored and not yet delivered
	TokensToday   int `json:"tokens_today"`
	// CostToday is of the requests whose model has a price, and nil if there have been none.
	CostToday   *float64 `json:"cost_today,omitempty"`
	BudgetSpent bool     `json:"budget_spent"`
	// Rewrites changes with each forget, undo or other move. Once it or Started has changed, text that was read before
	// may be gone.
	Rewrites uint64 `json:"rewrites"`

	// Since the runtime was made.
	Counts map[trace.Kind]uint64 `json:"counts"`
	Usage  model.Usage           `json:"usage"`
}

// StoreOK is the Store of a [Status] while the store takes writes.
const StoreOK = "ok"

// ModelState says whether a model answers.
type ModelState string

// The states of a model.
const (
	ModelOK          ModelState = "ok"
	ModelResting     ModelState = "resting"     // after a failure that may pass by itself
	ModelUnavailable ModelState = "unavailable" // after one that needs an operator, such as a bad key
)

// ModelStatus is the health of a model that an agent uses.
type ModelStatus struct {
	Name  string     `json:"name"`
	State ModelState `json:"state"`
	Cause string     `json:"cause,omitempty"` // its last failure, unless it is ok
	Until time.Time  `json:"until,omitzero"`  // no request is made before this

	Agents []string `json:"agents,omitempty"` // that use it, also as a fallback
}

func describeModel(m *models.Model, name string) ModelStatus {
	s := ModelStatus{Name: name, State: ModelOK}
	if failure, until := m.Failure(); failure != nil {
		s.State, s.Cause, s.Until = ModelUnavailable, failure.Error(), until
		if failure.Kind == model.Transient {
			s.State = ModelResting
		}
	}
	return s
}

// Status works in every state. While the store is not open, it has little more than the state. On a follower it is the
// leader's, but for State, Counts and Usage.
func (rt *Runtime) Status(ctx context.Context) (Status, error) {
	now := rt.current()
	s := blankStatus(now.state)
	s.Counts, s.Usage = rt.bus.Totals()
	switch {
	case now.node != nil && now.running:
		return now.node.describe(ctx, s), nil
	case now.core == nil || s.State == StateStopped:
		return s, nil
	}
	return now.core.describe(ctx, s)
}

func blankStatus(state State) Status {
	return Status{State: state, Models: []ModelStatus{}, Modules: []string{}, Servers: []mcpl.Status{}}
}

func (c *core) describe(ctx context.Context, s Status) (Status, error) {
	s.Hold, s.Started, s.Policy, s.Modules = c.holds.reason(), c.since, c.routing.Policy(), c.modules.Names()
	s.Servers, s.Closed = append(s.Servers, c.fleet.Registry().Status()...), c.fleet.Closed()
	for i := range s.Servers {
		s.Servers[i].Warnings = append(s.Servers[i].Warnings, c.turns.ToolWarnings(s.Servers[i].ID)...)
	}
	for _, m := range c.turns.Models() {
		s.Models = append(s.Models, describeModel(m, c.settings.Load().named(m.Provider()).Name))
		s.Models[len(s.Models)-1].Agents = c.settings.Load().agentsOf(m.Provider())
	}
	s.Store, s.Rewrites = StoreOK, c.rt.bus.Count(trace.Forgotten)+c.rt.bus.Count(trace.Moved)
	if err := c.store.WriteFailure(); err != nil {
		s.Store = err.Error()
	}
	s.Warnings = c.places.strays(c.settings.Load())
	n, err := c.store.Counts(ctx)
	if err == nil {
		s.Schedules, err = c.describeSchedules(ctx)
	}
	if errors.Is(err, store.ErrClosed) || errors.Is(err, store.ErrLost) {
		return s, nil
	}
	s.Conversations, s.Parked, s.Backlog, s.Turns, s.Unsent = n.Conversations, n.Parked, n.Backlog, n.Turns, n.Unsent
	s.Approvals = n.Approvals
	s.TokensToday, s.CostToday, s.BudgetSpent = n.TokensToday, n.CostToday, n.BudgetSpent
	return s, err
}
