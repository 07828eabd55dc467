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
		if c.hooks.Load() > 0 { // it would keep waiting the very turn that called the hook
			c.refuse(req, tryLater("no inference may be requested during a hook or a render"))
			return
		}
	case "channels/register", "channels/changed", "channels/list", "model/info":
	default:
		c.control(req)
		return
	}
	it.weight = itemWeight + req.Size
	for i := range it.messages {
		it.weight += it.messages[i].Weight()
	}
	if !c.inbox.put(c.ctx, it) {
		c.refuse(req, tryLater("too much is waiting already"))
	}
}

func (c *conn) control(req *jsonrpc.Request) {
	switch req.Method {
	case "ping":
	case "notifications/tools/list_changed":
		c.askForTools()
	case "notifications/progress":
		c.progress.report(req.Params)
	case "notifications/cancelled":
		c.inferences.cancel(req.Params.Get("requestId").Raw)
	case "notifications/message":
		c.log.Debug("server's log", zap.String("entry", c.printable(req.Params.Raw)))
	case "mcpl/manifestChanged":
		c.manifestDue.raise()
	default:
		req.Fail(&jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "Method not found: " + dialect.OneLine(req.Method, 100)})
		return
	}
	req.Reply(struct{}{})
}

// refuse answers with an error, and tells the operator, who is the only one to hear of a refused notification.
func (c *conn) refuse(req *jsonrpc.Request, err *jsonrpc.Error) {
	if req.ID == nil || !err.Retryable() {
		c.warn("its %s was refused: %s", req.Method, err.Message)
	}
	req.Fail(err)
}
