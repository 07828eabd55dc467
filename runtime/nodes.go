package runtime

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// leaderPatience bounds each of a status's waits, for the database and for the leader.
const leaderPatience = 2 * time.Second

// NodeStatus is a node of a cluster that is alive.
type NodeStatus struct {
	Name    string    `json:"name"`
	State   string    `json:"state"` // "leading" or "following"
	Self    bool      `json:"self,omitempty"`
	Version string    `json:"version"`
	Seen    time.Time `json:"seen"` // on the database's clock
	// ConfigDiffers names the parts in which its configuration is not the leader's, as [Changes] does.
	ConfigDiffers []string `json:"config_differs,omitempty"`
}

var leaderStatus = newCommand("Status", func(ctx context.Context, c *core, _ none) (Status, error) {
	return c.describe(ctx, blankStatus(c.holds.state()))
})

// describe fills in a node's status from the leader's. What keeps it from that goes into Store.
func (n *node) describe(ctx context.Context, s Status) Status {
	s.NoLeader = true // until the leader's status replaces this one
	brief, cancel := context.WithTimeout(ctx, leaderPatience)
	defer cancel()
	nodes, err := n.member.Nodes(brief)
	leader := slices.IndexFunc(nodes, func(n cluster.Node) bool { return n.Leads })
	if err == nil && leader < 0 {
		err = errors.New("no node leads")
	}
	if err == nil {
		brief, cancel := context.WithTimeout(ctx, leaderPatience)
		defer cancel()
		var led Status
		if led, err = leaderStatus.get(brief, n.rt, none{}); err == nil {
			led.State, led.Counts, led.Usage = n.rt.current().state, s.Counts, s.Usage
			if s = led; !nodes[leader].Self {
				err = n.checkFormat(brief)
			}
		} else {
			err = fmt.Errorf("the leader, node %s, does not answer: %w", nodes[leader].Name, err)
		}
	}
	if err != nil {
		s.Store = n.rt.secrets.Filter().Text(err.Error())
	}
	if failure := n.failure.Load(); failure != nil {
		s.Warnings = append(s.Warnings, "this node could not take over: "+n.rt.secrets.Filter().Text((*failure).Error()))
	}
	for _, node := range nodes {
		status := describeNode(node, nodes[max(leader, 0)])
		if s.Nodes = append(s.Nodes, status); len(status.ConfigDiffers) > 0 {
			s.Warnings = append(s.Warnings, fmt.Sprintf("the configuration of node %s differs from that of node %s in %s",
				node.Name, nodes[max(leader, 0)].Name, strings.Join(status.ConfigDiffers, ", ")))
		}
	}
	return s
}

// checkFormat fails if the leader has migrated the store past what this node can read.
func (n *node) checkFormat(ctx context.Context) error {
	if err := n.rt.records.Ping(ctx); errors.Is(err, store.ErrNewer) {
		return err
	}
	return nil
}

func describeNode(n, leader cluster.Node) NodeStatus {
	s := NodeStatus{Name: n.Name, State: string(StateFollowing), Self: n.Self, Version: n.Version, Seen: n.Seen}
	if n.Leads {
		s.State = "leading"
	}
	if len(n.Config) > 0 && len(leader.Config) > 0 { // one that has joined for an errand has none
		s.ConfigDiffers = differingParts(leader.Config, n.Config)
	}
	return s
}
