// Package jsonrpc is a JSON-RPC 2.0 peer that keeps the order of what it receives and never waits to send.
//
// One goroutine reads frames and hands them over in turn; another drains a bounded queue into the stream. Values are
// handed over as [gjson.Result], checked once for depth and validity, so that callers read only what they need.
package jsonrpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

const maxPending = 4096

// ErrNotSent marks the failure of a call that the other side cannot have seen.
var ErrNotSent = errors.New("not sent")

// A Stream carries whole frames. Each method is called by one goroutine, and must return once its owner closes it.
type Stream interface {
	// Read returns the next frame, which is valid until the next Read.
	Read() ([]byte, error)
	// Write sends frames in order, and may change them.
	Write(frames ...[]byte) error
}

// Handlers receive what is not an answer. They run on the reading goroutine: until one returns, nothing more is read.
type Handlers struct {
	Request func(*Request)
	Junk    func(line string) // what is not JSON-RPC at all
}

// A Peer is one end of a connection. Its methods may be called concurrently.
type Peer struct {
	stream   Stream
	handlers Handlers
	out      queue
	lastID   atomic.Int64
	heard    atomic.Int64
	loops    sync.WaitGroup
	life     context.Context
	end      context.CancelCauseFunc

	mu      sync.Mutex
	pending map[int64]func(gjson.Result, error)
}

// New returns a peer that does nothing until [Peer.Start].
func New(stream Stream, handlers Handlers) *Peer {
	p := &Peer{stream: stream, handlers: handlers, pending: map[int64]func(gjson.Result, error){}}
	p.out.wake, p.out.moved = make(chan struct{}, 1), make(chan struct{}, 1)
	p.life, p.end = context.WithCancelCause(context.Background())
	return p
}

// Start begins to read and write.
func (p *Peer) Start() {
	p.loops.Go(p.readLoop)
	p.loops.Go(p.writeLoop)
}

// Done is closed when the peer has ended.
func (p *Peer) Done() <-chan struct{} { return p.life.Done() }

// Err says why the peer ended.
func (p *Peer) Err() error { return context.Cause(p.life) }

// Heard counts the frames that have arrived.
func (p *Peer) Heard() int64 { return p.heard.Load() }

// Wait returns when the peer's goroutines are gone, which takes a closed stream.
func (p *Peer) Wait() { p.loops.Wait() }

// Call sends a request and waits for its answer. If ctx ends first, the other side is told to cancel.
func (p *Peer) Call(ctx context.Context, method string, params any) (result gjson.Result, err error) {
	if failed := p.CallInOrder(ctx, method, params, func(r gjson.Result, e error) { result, err = r, e }); failed != nil {
		return gjson.Result{}, failed
	}
	return result, err
}

// CallInOrder is like Call, but gives the answer to apply before the next frame is read, so that the answer takes
// effect for everything that was sent after it. It returns nil exactly when apply has run.
func (p *Peer) CallInOrder(ctx context.Context, method string, params any, apply func(gjson.Result, error)) error {
	if ctx.Err() != nil {
		return fmt.Errorf("%w: %w", ErrNotSent, context.Cause(ctx))
	}
	id, applied := p.lastID.Add(1), make(chan struct{})
	if !p.expect(id, func(result gjson.Result, err error) { apply(result, err); close(applied) }) {
		return fmt.Errorf("%w: %d requests are unanswered already", ErrNotSent, maxPending)
	}
	err := p.send(outgoing{ID: strconv.AppendInt(nil, id, 10), Method: method, Params: params}, id, sortCall)
	if err == nil {
		select {
		case <-applied:
			return nil
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-p.Done():
			err = p.Err()
		}
	}
	switch {
	case p.claim(id) == nil:
		<-applied
		return nil
	case errors.Is(err, ErrNotSent):
		return err
	case p.out.withdraw(id):
		return fmt.Errorf("%w: %w", ErrNotSent, err)
	case method != "initialize": // MCP forbids cancelling it
		p.Notify("notifications/cancelled", struct {
			RequestID int64 `json:"requestId"`
		}{id})
	}
	return err
}

// Ask sends a request without waiting, and never cancels it. However late the answer comes, apply is given it before the
// next frame is read.
func (p *Peer) Ask(method string, params any, apply func(gjson.Result, error)) error {
	id := p.lastID.Add(1)
	if !p.expect(id, apply) {
		return fmt.Errorf("%w: %d requests are unanswered already", ErrNotSent, maxPending)
	}
	err := p.send(outgoing{ID: strconv.AppendInt(nil, id, 10), Method: method, Params: params}, id, sortCall)
	if err != nil {
		p.claim(id)
	}
	return err
}

// Notify sends a notification, unless the other side is far behind in reading.
func (p *Peer) Notify(method string, params any) {
	_ = p.send(outgoing{Method: method, Params: params}, 0, sortHint)
}

// Tell is like Notify, but sends a request, whose answer is ignored.
func (p *Peer) Tell(method string, params any) {
	_ = p.send(outgoing{ID: strconv.AppendInt(nil, p.lastID.Add(1), 10), Method: method, Params: params}, 0, sortHint)
}

func (p *Peer) expect(id int64, apply func(gjson.Result, error)) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.pending) >= maxPending {
		return false
	}
	p.pending[id] = apply
	return true
}

// claim takes a call out of the pending ones. Of its answer and its caller giving up, only one gets it.
func (p *Peer) claim(id int64) func(gjson.Result, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	apply := p.pending[id]
	delete(p.pending, id)
	return apply
}

func (p *Peer) readLoop() {
	for {
		frame, err := p.stream.Read()
		if err != nil {
			p.end(err)
			return
		}
		// After the end, reading on lets the other side finish a write and exit, and its last notifications arrive.
		p.receive(clean(frame))
		p.out.pace(p.Done())
	}
}

func (p *Peer) receive(text string) {
	if text == "" {
		return
	}
	frame, flaw := parse(text)
	switch {
	case text[0] == '{':
		p.dispatch(frame, flaw)
	case text[0] == '[' && flaw == nil && frame.Get("0.jsonrpc").Exists():
		frame.ForEach(func(_, member gjson.Result) bool { // a batch, whose members are answered one by one
			p.dispatch(member, nil)
			return true
		})
	default:
		p.handlers.Junk(text)
	}
}

func (p *Peer) dispatch(frame gjson.Result, flaw *Error) {
	e := open(frame)
	isAnswer := !e.method.Exists() && (e.result.Exists() || e.failure.Exists())
	// A structured log line may well have a method or an error, but not an id beside it.
	if !e.version.Exists() && (!e.validID() || !isAnswer && !e.method.Exists()) {
		p.handlers.Junk(frame.Raw)
		return
	}
	p.heard.Add(1)
	// JavaScript leaves out a result that is undefined, so a bare id answers the call that has it.
	if !e.method.Exists() && p.settle(e, flaw) || isAnswer {
		return
	}
	req := &Request{Method: strings.Clone(e.method.Str), Params: e.params, Size: len(frame.Raw), peer: p}
	if e.validID() {
		req.ID = json.RawMessage(e.id.Raw)
	}
	if flaw == nil && (e.method.Type != gjson.String || req.ID == nil && e.id.Type != gjson.Null) {
		flaw = &Error{Code: CodeInvalidRequest, Message: "a request needs a method, and a string or number as its id"}
	}
	if flaw == nil {
		if req.ID == nil || p.life.Err() == nil {
			p.handlers.Request(req)
		}
		return
	}
	p.handlers.Junk(frame.Raw)
	if req.ID == nil {
		req.ID = json.RawMessage("null")
	}
	req.Fail(flaw)
}

// settle gives an answer to its call, and reports whether one was waiting.
func (p *Peer) settle(e envelope, flaw *Error) bool {
	id, err := strconv.ParseInt(e.id.String(), 10, 64)
	if err != nil {
		return false
	}
	apply := p.claim(id)
	switch {
	case apply == nil:
		return false
	case flaw != nil:
		apply(gjson.Result{}, fmt.Errorf("malformed answer: %s", flaw.Message))
	default:
		apply(e.outcome())
	}
	return true
}

// A Request is a request or notification from the other side. It can be answered only on the peer that it came by.
type Request struct {
	ID     json.RawMessage // nil for a notification
	Method string
	Params gjson.Result
	Size   int // of its frame, which Params keeps in memory
	peer   *Peer
}

// Reply answers with a result. For a notification it does nothing.
func (r *Request) Reply(result any) { r.answer(outgoing{ID: r.ID, Result: result}) }

// Fail answers with an error. For a notification it does nothing.
func (r *Request) Fail(err *Error) { r.answer(outgoing{ID: r.ID, Error: err}) }

func (r *Request) answer(frame outgoing) {
	if r.ID == nil {
		return
	}
	// No request may go unanswered on a live connection, so one that cannot take an answer ends.
	if err := r.peer.send(frame, 0, sortAnswer); err != nil {
		r.peer.end(fmt.Errorf("the answer to %s was %w", r.Method, err))
	}
}
