package store

import (
	"context"
	"sync"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
)

const (
	janitorRetry = 5 * time.Second
	// janitorRest is how many times as long as a round took the janitor rests at least, since a round reads the whole store.
	janitorRest = 10
)

// A Janitor finishes forgetting what was cut off, and removes what has outlived the retention: at once, and then from
// time to time.
type Janitor struct {
	*pump.Pump
	store *Store

	mu        sync.Mutex
	retention time.Duration
	next      time.Time // zero if it has nothing to do
}

// NewJanitor returns a janitor that waits for [Janitor.SetRetention].
func NewJanitor(s *Store, failed func(error)) *Janitor {
	j := &Janitor{store: s, next: time.Now()}
	j.Pump = pump.New(pump.Job{Due: j.due, Work: j.work, Workers: func() int { return 1 }, Failed: failed})
	return j
}

// SetRetention says how long finished things are kept. 0 keeps everything.
func (j *Janitor) SetRetention(retention time.Duration) {
	j.mu.Lock()
	if j.retention != retention {
		j.retention, j.next = retention, time.Now()
	}
	j.mu.Unlock()
	j.SetPaused(false)
}

// Hurry starts a round now.
func (j *Janitor) Hurry() {
	j.runIn(0)
	j.Kick()
}

// runIn has a round start after a wait, unless one is to start sooner.
func (j *Janitor) runIn(wait time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if at := time.Now().Add(wait); j.next.IsZero() || at.Before(j.next) {
		j.next = at
	}
}

func (j *Janitor) due(context.Context, int) ([]pump.Item, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.next.IsZero() {
		return nil, nil
	}
	return []pump.Item{{AtMS: time.Now().Add(time.Until(j.next)).UnixMilli()}}, nil // Until holds if the clock is set
}

func (j *Janitor) work(ctx context.Context, _ int64) error {
	j.mu.Lock()
	retention, start := j.retention, time.Now()
	j.next = time.Time{}
	j.mu.Unlock()
	err := j.store.Eraser.FinishForgetting(ctx)
	if err == nil && retention != 0 {
		err = j.store.Eraser.Expire(ctx, start.Add(-retention))
	}
	if rest := janitorRest * time.Since(start); err != nil {
		j.runIn(max(janitorRetry, min(rest, time.Hour)))
	} else if retention != 0 {
		j.runIn(max(min(max(retention/4, time.Second), time.Hour), rest))
	}
	return err
}
