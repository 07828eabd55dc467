package runtime

import (
	"context"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/internal/approval"
	"github.com/ganglion-rt/ganglion/runtime/internal/toolbox"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// ErrAwaitApproval is what [Config.ApproveTool] returns to have a call wait for a person. The call is stored, and holds
// no worker.
var ErrAwaitApproval = toolbox.ErrAwait

// An Approval is a tool call that runs only if a person approves it.
type Approval = record.Approval

// Approvals lists the calls that wait for a verdict, the one that expires first at the top.
func (rt *Runtime) Approvals(ctx context.Context) (list []Approval, err error) {
	err = rt.do(ctx, "Approvals", func(ctx context.Context) (err error) {
		list, err = rt.records.Approvals(ctx)
		return err
	})
	return list, err
}

// Approve has a waiting call run once, even if the program dies next. Its result wakes its conversation. Approve fails
// with [record.ErrNotFound] or [record.ErrSettled], and then changes nothing.
func (rt *Runtime) Approve(ctx context.Context, id string) error {
	return approve.do(ctx, rt, approval.Verdict{ID: id, Approve: true})
}

// Deny is [Runtime.Approve] for a call that is not to run. The model is told why, which may be empty.
func (rt *Runtime) Deny(ctx context.Context, id, why string) error {
	return deny.do(ctx, rt, approval.Verdict{ID: id, Why: why})
}

var approve, deny = newAction("Approve", decide), newAction("Deny", decide)

func decide(ctx context.Context, c *core, v approval.Verdict) error {
	v.ID = strings.ToUpper(strings.TrimSpace(v.ID))
	return c.store.Approvals.Decide(ctx, v, actor(ctx))
}
