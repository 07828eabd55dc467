package sdk

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"

	wire "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

// frameLink lends one of the project's own transports to the SDK, so that such a server is supervised like any other,
// a stray line does not end it, and no write outlasts its caller.
type frameLink struct {
	stream jsonrpc.Stream
	junk   func(string)
	in     chan wire.Message
	out    chan []byte
	taps   sync.Map // by the id of the call
	loops  sync.WaitGroup
	life   context.Context
	end    context.CancelCauseFunc
}

// Frames returns a link over a stream, which stays its owner's to close. Lines that are not JSON-RPC go to junk.
func Frames(stream jsonrpc.Stream, junk func(string)) Link {
	l := &frameLink{stream: stream, junk: junk, in: make(chan wire.Message), out: make(chan []byte)}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

func (l *frameLink) Connect(context.Context) (mcp.Connection, error) {
	l.loops.Go(l.readLoop)
	l.loops.Go(l.writeLoop)
	return l, nil
}

func (l *frameLink) readLoop() {
	for {
		frame, err := l.stream.Read()
		if err != nil {
			l.end(err)
			return
		}
		message, err := wire.DecodeMessage(bytes.Clone(frame))
		if err != nil {
			l.junk(string(frame))
			continue
		}
		if answer, ok := message.(*wire.Response); ok {
			if t, waiting := l.taps.Load(answer.ID); waiting {
				t.(*tap).see(frame)
			}
		}
		select {
		case l.in <- message:
		case <-l.life.Done():
		}
	}
}

func (l *frameLink) writeLoop() {
	for {
		select {
		case frame := <-l.out:
			if err := l.stream.Write(frame); err != nil {
				l.end(err)
			}
		case <-l.life.Done():
			return
		}
	}
}

func (l *frameLink) Read(ctx context.Context) (wire.Message, error) {
	select {
	case message := <-l.in:
		return message, nil
	case <-l.life.Done():
		return nil, context.Cause(l.life)
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (l *frameLink) Write(ctx context.Context, message wire.Message) error {
	frame, err := wire.EncodeMessage(message)
	if err != nil {
		return err
	}
	t := tapOf(ctx)
	if call, ok := message.(*wire.Request); ok && call.IsCall() && t != nil {
		l.taps.Store(call.ID, t)
		context.AfterFunc(ctx, func() { l.taps.Delete(call.ID) }) // every call has a context of its own
	}
	select {
	case l.out <- frame:
		if t != nil {
			t.sent.Store(true)
		}
		return nil
	case <-l.life.Done():
		return context.Cause(l.life)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (l *frameLink) SessionID() string { return "" }

func (l *frameLink) Close() error {
	l.cut()
	return nil
}

func (l *frameLink) cut() { l.end(net.ErrClosed) }

func (l *frameLink) wait() { l.loops.Wait() }

func (l *frameLink) failure() error {
	if err := context.Cause(l.life); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}
