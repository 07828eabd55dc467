package jsonrpc

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/ganglion-rt/ganglion/internal/wakeup"
)

// Each sort of frame has room of its own in the queue, so that none can crowd out another.
type sort uint8

const (
	sortHint sort = iota
	sortCall
	sortAnswer
)

// room is how many bytes of a sort may be waiting already for one more frame of it to be queued.
var room = [...]int{sortHint: 4 << 20, sortCall: 32 << 20, sortAnswer: 32 << 20}

const (
	frameOverhead = 64
	longestRun    = 256 // frames in one write
	// Past this many bytes of answers, reading waits for the other side to take some, but not for one that takes none.
	answersAhead   = 1 << 20
	answerPatience = time.Second
	flushTime      = 250 * time.Millisecond
)

var errClosed = errors.New("the connection was closed")

type queued struct {
	frame   []byte
	sort    sort
	call    int64         // the call that may withdraw the frame, if any
	reached chan struct{} // in place of a frame: closed once everything before it is written
}

// queue holds the frames that wait for the stream.
type queue struct {
	wake  wakeup.Signal // something was pushed
	moved wakeup.Signal // something was popped

	mu      sync.Mutex
	items   []queued
	size    [len(room)]int
	stalled bool // nothing has been popped for answerPatience
}

func (q *queue) push(item queued) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.size[item.sort] > room[item.sort] {
		return false
	}
	q.items = append(q.items, item)
	q.size[item.sort] += len(item.frame) + frameOverhead
	q.wake.Raise()
	return true
}

// pace slows down a side that asks faster than it reads the answers.
func (q *queue) pace(done <-chan struct{}) {
	for {
		q.mu.Lock()
		ahead := q.size[sortAnswer] > answersAhead && !q.stalled
		q.mu.Unlock()
		if !ahead {
			return
		}
		select {
		case <-q.moved:
		case <-done:
			return
		case <-time.After(answerPatience):
			q.mu.Lock()
			q.stalled = true
			q.mu.Unlock()
		}
	}
}

// pop takes the first item. If that is an answer, the answers right behind it come along, to share one write.
func (q *queue) pop() (frames [][]byte, reached chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.stalled = false
	q.moved.Raise()
	for more := len(q.items) > 0; more; {
		item := q.items[0]
		q.items[0], q.items = queued{}, q.items[1:]
		q.size[item.sort] -= len(item.frame) + frameOverhead
		if item.reached != nil {
			return nil, item.reached
		}
		frames = append(frames, item.frame)
		more = item.sort == sortAnswer && len(frames) < longestRun && len(q.items) > 0 && q.items[0].sort == sortAnswer
	}
	return frames, nil
}

// withdraw takes back a call that has not been written, so that it cannot take effect after its caller gave up.
func (q *queue) withdraw(call int64) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	i := slices.IndexFunc(q.items, func(item queued) bool { return item.call == call })
	if i < 0 {
		return false
	}
	q.size[sortCall] -= len(q.items[i].frame) + frameOverhead
	q.items = slices.Delete(q.items, i, i+1)
	return true
}

func (p *Peer) send(o outgoing, call int64, sort sort) error {
	frame, err := o.encode()
	switch {
	case err != nil:
	case p.life.Err() != nil:
		err = p.Err()
	case !p.out.push(queued{frame: frame, sort: sort, call: call}):
		err = errors.New("the server is not reading its input")
	default:
		return nil
	}
	return fmt.Errorf("%w: %w", ErrNotSent, err)
}

func (p *Peer) writeLoop() {
	for p.life.Err() == nil {
		if frames, reached := p.out.pop(); reached != nil {
			close(reached)
		} else if frames == nil {
			select {
			case <-p.out.wake:
			case <-p.Done():
			}
		} else if err := p.stream.Write(frames...); err != nil {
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
	if p.out.push(queued{reached: reached}) {
		select {
		case <-reached:
		case <-p.Done():
		case <-time.After(flushTime):
		}
	}
	p.end(errClosed)
}
