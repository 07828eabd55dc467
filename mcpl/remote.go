package mcpl

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

// shortestSilence is the least time for which a server must say nothing before it is taken for dead.
const shortestSilence = time.Minute

// A timeoutError says that a server did not answer in time.
type timeoutError time.Duration

func (e timeoutError) Error() string { return fmt.Sprintf("no answer within %s", time.Duration(e)) }

func (timeoutError) Is(target error) bool { return target == context.DeadlineExceeded }

// A session is the project's own peer or the SDK's client.
type session interface {
	Call(ctx context.Context, method string, params any) (gjson.Result, error)
	Heard() int64
	Done() <-chan struct{}
	Err() error
	Close()
	Wait()
}

// A remote is the server at the other end of one connection. The connection's parts send their requests through it, and
// tell it of the server's faults.
type remote struct {
	id       string
	log      *zap.Logger
	ctx      context.Context // ends with the connection
	end      context.CancelCauseFunc
	intake   context.Context // ends when the registry begins to close
	current  atomic.Pointer[settings]
	extended atomic.Bool // it speaks MCPL

	// Set by the supervisor before anything else can use the connection.
	session session
	peer    *jsonrpc.Peer // the session, unless that is the SDK's, whose servers are granted only tools
	readyAt time.Time     // when the first policy exchange was over

	pausedReading atomic.Bool // the host is why nothing is heard
	probeDue      wakeup.Signal
	skipped       atomic.Int64 // lines that were not JSON-RPC

	mu       sync.Mutex
	warnings []string
}

func newRemote(e *entry) *remote {
	r := &remote{id: e.id, log: e.log, intake: e.registry.intake, probeDue: wakeup.New()}
	r.ctx, r.end = context.WithCancelCause(context.Background())
	r.current.Store(e.settings.Load())
	return r
}

func (r *remote) hostStopping() bool { return r.intake.Err() != nil }

// bound returns a context that also ends with the connection, and after a timeout.
func (r *remote) bound(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(timeout, func() { cancel(timeoutError(timeout)) })
	stop := context.AfterFunc(r.ctx, func() { cancel(errors.New("the connection ended: " + context.Cause(r.ctx).Error())) })
	return ctx, func() {
		timer.Stop()
		stop()
		cancel(nil)
	}
}

// call sends a request, under the server's timeout.
func (r *remote) call(ctx context.Context, method string, params any) (gjson.Result, error) {
	return r.callWithin(ctx, r.settings().RequestTimeout, method, params)
}

func (r *remote) callWithin(ctx context.Context, timeout time.Duration, method string, params any) (gjson.Result, error) {
	bounded, cancel := r.bound(ctx, timeout)
	defer cancel()
	result, err := r.session.Call(bounded, method, params)
	if errors.Is(err, ErrLoginNeeded) && method == "tools/list" { // some servers let anyone initialize
		r.end(err)
	} else if errors.Is(err, ErrLoginNeeded) { // perhaps for this request alone; the ping that follows finds out
		r.warn("%s: %v", method, err)
	}
	if _, answered := errors.AsType[*jsonrpc.Error](err); err != nil && !answered && !errors.Is(err, context.Canceled) {
		r.probeDue.Raise()
	}
	return result, err
}

// keepWatch ends a connection on which a request failed, and a ping then meets nothing but silence. Any frame is a
// sign of life: many servers answer a ping with an error.
func (r *remote) keepWatch() {
	for r.probeDue.Wait(r.ctx) {
		heard := r.session.Heard()
		ctx, cancel := r.bound(r.ctx, max(r.settings().RequestTimeout, shortestSilence))
		_, err := r.session.Call(ctx, "ping", nil)
		if errors.Is(err, jsonrpc.ErrNotSent) { // it may only be slow to read
			select {
			case <-ctx.Done():
			case <-r.session.Done():
			}
		}
		cancel()
		if errors.Is(err, ErrLoginNeeded) {
			r.end(err)
		} else if err != nil && r.session.Heard() == heard && !r.pausedReading.Load() && r.alive() {
			r.end(fmt.Errorf("the server has stopped answering: %w", err))
		}
	}
}

func (r *remote) settings() *settings { return r.current.Load() }

func (r *remote) alive() bool {
	select {
	case <-r.ctx.Done():
	case <-r.session.Done():
	default:
		return true
	}
	return false
}

// refuse answers with an error, and tells the operator, who is the only one to hear of a refused notification.
func (r *remote) refuse(req *jsonrpc.Request, err *jsonrpc.Error) {
	if req.ID == nil || !err.Retryable() {
		r.warn("its %s was refused: %s", req.Method, err.Message)
	}
	req.Fail(err)
}
