package postgres

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const (
	eventBuffer = 1024
	maxPayload  = 7900 // of the 8,000 bytes that NOTIFY takes
)

func (t *term) Tell(e *trace.Event) {
	if t.member.alone.Load() {
		return
	}
	select {
	case t.events <- *e:
	default:
	}
}

// relay sends the events that have gathered in one trip. Like a subscriber, a follower may miss some.
func (t *term) relay() {
	m := t.member
	for {
		var events [][]byte
		select {
		case e := <-t.events:
			events = append(events, encodeEvent(e))
		case <-t.life.Done():
			return
		}
		for range len(t.events) {
			events = append(events, encodeEvent(<-t.events))
		}
		var batch pgx.Batch
		for _, array := range pack(events) {
			batch.Queue(`SELECT pg_notify($1, $2)`, m.channel, noticeEvents+" "+m.instance+" "+array)
		}
		ctx, cancel := context.WithTimeout(t.life, m.shard.Lease)
		_ = m.pool.SendBatch(ctx, &batch).Close()
		cancel()
	}
}

// encodeEvent cuts an event's texts until it fits a notification, and returns nil if it still does not.
func encodeEvent(e trace.Event) []byte {
	for limit := maxPayload; limit > 0; limit /= 4 {
		e.Text, e.Reason, e.Error = text.Clip(e.Text, limit), text.Clip(e.Reason, limit), text.Clip(e.Error, limit)
		if data, err := json.Marshal(e); err == nil && len(data) < maxPayload {
			return data
		}
	}
	return nil
}

// pack puts events into as few JSON arrays as fit in notifications.
func pack(events [][]byte) (arrays []string) {
	var array []byte
	for _, e := range events {
		if e == nil {
			continue
		}
		if len(array)+len(e) >= maxPayload {
			arrays, array = append(arrays, "["+string(array[1:])+"]"), nil
		}
		array = append(append(array, ','), e...)
	}
	if array != nil {
		arrays = append(arrays, "["+string(array[1:])+"]")
	}
	return arrays
}

func (m *member) hearEvents(detail string) {
	var events []trace.Event
	from, array, _ := strings.Cut(detail, " ")
	if from == m.instance || m.self.Hear == nil || json.Unmarshal([]byte(array), &events) != nil {
		return
	}
	for i := range events {
		m.self.Hear(&events[i])
	}
}
