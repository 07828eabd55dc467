package mcpl

import (
	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

// receive sorts what a server sends. It runs on the reading goroutine: control traffic is dealt with at once, and
// whatever needs the grant joins the inbox.
func (c *conn) receive(req *jsonrpc.Request) {
	it := item{req: req}
	switch req.Method {
	case "channels/incoming":
		it.lane = LaneIncoming
		it.messages, it.flaw = dialect.Incoming(req.Params)
	case "push/event":
		it.lane, it.messages = LanePush, []dialect.Message{dialect.Push(req.Params)}
		it.flaw = it.messages[0].Flaw
	case "inference/request":
		if c.hooks.unanswered.Load() > 0 { // it would keep waiting the very turn that called the hook
			c.remote.refuse(req, tryLater("no inference may be requested during a hook or a render"))
			return
		}
	case "host/command":
		c.commands.start(req)
		return
	case dialect.CursorsMethod:
		c.cursors.start(req)
		return
	case "channels/register", "channels/changed", "channels/list", "model/info":
	default:
		c.control(req)
		return
	}
	it.weight = itemWeight + req.Size
	for i := range it.messages {
		it.weight += it.messages[i].Weight()
	}
	c.remote.pausedReading.Store(true)
	defer c.remote.pausedReading.Store(false)
	if !c.inbox.put(c.remote.ctx, it) {
		c.remote.refuse(req, tryLater("too much is waiting already"))
	}
}

func (c *conn) control(req *jsonrpc.Request) {
	switch req.Method {
	case "ping":
	case "notifications/tools/list_changed":
		c.tools.askForList()
	case "notifications/progress":
		c.tools.progress.report(req.Params)
	case "notifications/cancelled":
		c.inferences.cancel(req.Params.Get("requestId").Raw)
	case "notifications/message":
		c.remote.log.Debug("server's log", zap.String("entry", c.remote.printable(req.Params.Raw)))
	case "mcpl/manifestChanged":
		c.policy.manifestDue.Raise()
	default:
		req.Fail(&jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "Method not found: " + dialect.OneLine(req.Method, 100)})
		return
	}
	req.Reply(struct{}{})
}
