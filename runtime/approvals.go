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
func (rt *Runtime) Approvals(ctx context.Context) ([]Approval, error) {
	return get(ctx, rt, "Approvals", func(ctx context.Context, c *core) ([]Approval, error) { return c.store.Reader.Approvals(ctx) })
}

// Approve has a waiting call run once, even if the program dies next. Its result wakes its conversation. Approve fails
// with [record.ErrNotFound] or [record.ErrSettled], and then changes nothing.
func (rt *Runtime) Approve(ctx context.Context, id string) error {
	return rt.decide(ctx, "Approve", approval.Verdict{ID: id, Approve: true})
}

// Deny is [Runtime.Approve] for a call that is not to run. The model is told why, which may be empty.
func (rt *Runtime) Deny(ctx context.Context, id, why string) error {
	return rt.decide(ctx, "Deny", approval.Verdict{ID: id, Why: why})
}

func (rt *Runtime) decide(ctx context.Context, call string, v approval.Verdict) error {
	v.ID = strings.ToUpper(strings.TrimSpace(v.ID))
	return rt.do(ctx, call, func(ctx context.Context, c *core) error { return c.store.Approvals.Decide(ctx, v, actor(ctx)) })
}
