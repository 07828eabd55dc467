package toolbox

import (
	"slices"
	"sync"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
)

const (
	// listWait bounds a turn's wait for the tools of the server that woke it, or of a call that it has yet to start.
	listWait = 30 * time.Second
	// launchGrace is how long after a server's launch the turns of other servers wait for its tools. It covers a server
	// that starts as usual. Past it the model is told that those tools are missing, and a call to one waits for them.
	launchGrace = time.Second
	// relistWait bounds the wait for a server that changed its tools during a call.
	relistWait = 3 * time.Second
)

// ToolList returns the wait for a tool list that a turn should not go on without, or the zero wait.
func (tb *Toolbox) ToolList(box *Box, turn *conversation.Turn, now time.Time) (wait conversation.Wait) {
	var called []string
	var unknown bool
	for _, call := range turn.Calls {
		if t := box.byAlias[call.Name]; t != nil {
			called = append(called, t.server)
		} else if call.State == conversation.CallProposed {
			unknown = true
		}
	}
	for _, server := range box.pending {
		until := tb.opts.Fleet.Launched(server).Add(launchGrace)
		switch {
		case slices.Contains(called, server):
			until = now.Add(relistWait)
		case unknown || server == turn.Wake.Channel.Server:
			until = now.Add(listWait)
		}
		if until.After(now) && until.After(wait.Until) {
			wait = conversation.Wait{For: cause.ToolList.With(server), Until: until}
		}
	}
	return wait
}

// Launching returns the wait for a server that has just been launched and has yet to list its tools, or the zero wait.
func (tb *Toolbox) Launching(box *Box, server string, now time.Time) conversation.Wait {
	if until := tb.opts.Fleet.Launched(server).Add(listWait); until.After(now) && slices.Contains(box.pending, server) {
		return conversation.Wait{For: cause.ToolList.With(server), Until: until}
	}
	return conversation.Wait{}
}

// Lane returns the lane of a call. workers is how many turns run at once.
func (tb *Toolbox) Lane(box *Box, turn *conversation.Turn, call conversation.Call, workers int) (lane conversation.Lane) {
	if t := box.byAlias[call.Name]; t != nil {
		lane.Name, lane.ReadOnly = t.lane, t.ReadOnly && !box.kit.guards(t.Name, false) // no later call may pass one that will await approval
		if tb.callers.busy(t.server, turn.ID, workers) {
			lane.Busy = t.server
		}
	}
	return lane
}

// Enter counts a turn among the callers of a call's server, unless that has its share of the workers. The turn must
// then call leave when the call has ended.
func (tb *Toolbox) Enter(box *Box, turn *conversation.Turn, call conversation.Call, workers int) (leave func(), entered bool) {
	t, id := box.byAlias[call.Name], turn.ID
	if t == nil || t.server == "" || id == 0 { // a one-shot run holds no worker
		return func() {}, true
	}
	return func() {
		if tb.callers.leave(t.server, id) {
			tb.freed(t.server)
		}
	}, tb.callers.enter(t.server, id, workers)
}

// callers counts the calls that each turn has at each server. A server that hangs may hold all workers but a quarter.
type callers struct {
	mu      sync.Mutex
	calls   map[string]map[int64]int
	crowded map[string]bool // a turn has been turned away from it
}

func (c *callers) busy(server string, turn int64, workers int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.full(server, turn, workers)
}

func (c *callers) full(server string, turn int64, workers int) bool {
	turns := c.calls[server]
	if turn == 0 || turns[turn] > 0 || len(turns) < max(workers-(workers+3)/4, 1) {
		return false
	}
	c.crowded[server] = true
	return true
}

func (c *callers) enter(server string, turn int64, workers int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.full(server, turn, workers) {
		return false
	}
	if c.calls == nil {
		c.calls, c.crowded = map[string]map[int64]int{}, map[string]bool{}
	}
	if c.calls[server] == nil {
		c.calls[server] = map[int64]int{}
	}
	c.calls[server][turn]++
	return true
}

// leave reports whether a place has come free that a turn may be waiting for.
func (c *callers) leave(server string, turn int64) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	turns := c.calls[server]
	if turns[turn]--; turns[turn] > 0 {
		return false
	}
	if delete(turns, turn); len(turns) == 0 {
		delete(c.calls, server)
	}
	return c.crowded[server]
}
