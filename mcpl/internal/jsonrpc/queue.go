package jsonrpc

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

// How many bytes may be waiting already for a frame of each sort to be queued behind them.
const (
	hintRoom   = 4 << 20
	callRoom   = 32 << 20
	answerRoom = 96 << 20
)

const (
	frameOverhead = 64
	flushTime     = 250 * time.Millisecond
)

var errClosed = errors.New("the connection was closed")

type queued struct {
	frame   []byte
	call    int64         // the call that may withdraw the frame, if any
	reached chan struct{} // in place of a frame: closed once everything before it is written
}

// queue holds the frames that wait for the stream.
type queue struct {
	wake chan struct{}

	mu    sync.Mutex
	items []queued
	size  int
}

func (q *queue) push(item queued, room int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size > room {
		return false
	}
	q.items = append(q.items, item)
	q.size += len(item.frame) + frameOverhead
	select {
	case q.wake <- struct{}{}:
	default:
	}
	return true
}

func (q *queue) pop() (item queued, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.items) == 0 {
		return item, false
	}
	item, q.items[0] = q.items[0], item
	q.items = q.items[1:]
	q.size -= len(item.frame) + frameOverhead
	return item, true
}

// withdraw takes back a call that has not been written, so that it cannot take effect after its caller gave up.
func (q *queue) withdraw(call int64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.items, func(item queued) bool { return item.call == call })
	if i < 0 {
		return false
	}
	q.size -= len(q.items[i].frame) + frameOverhead
	q.items = slices.Delete(q.items, i, i+1)
	return true
}

func (p *Peer) send(o outgoing, call int64, room int) error {
	frame, err := o.encode()
	switch {
	case err != nil:
	case p.life.Err() != nil:
		err = p.Err()
	case !p.out.push(queued{frame: frame, call: call}, room):
		err = errors.New("the server is not reading its input")
	default:
		return nil
	}
	return fmt.Errorf("%w: %w", ErrNotSent, err)
}

func (p *Peer) writeLoop() {
	for p.life.Err() == nil {
		item, ok := p.out.pop()
		if !ok {
			select {
			case <-p.out.wake:
			case <-p.Done():
			}
		} else if item.reached != nil {
			close(item.reached)
		} else if err := p.stream.Write(item.frame); err != nil {
			// The reading side usually ends too, with the rest of the data and a better reason.
			select {
			case <-p.Done():
			case <-time.After(time.Second):
				p.end(fmt.Errorf("write to the server: %w", err))
			}
		}
	}
}

// Close gives what is queued a moment to be written, then ends the peer. The stream is its owner's to close.
func (p *Peer) Close() {
	reached := make(chan struct{})
	if p.out.push(queued{reached: reached}, answerRoom) {
		select {
		case <-reached:
		case <-p.Done():
		case <-time.After(flushTime):
		}
	}
	p.end(errClosed)
}
