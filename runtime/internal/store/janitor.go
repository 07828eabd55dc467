package store

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
)

// A Janitor removes what has outlived the retention, at once and then from time to time.
type Janitor struct {
	*pump.Pump
	retention atomic.Int64
	nextMS    atomic.Int64
}

// NewJanitor returns a janitor that keeps everything.
func NewJanitor(s *Store, failed func(error)) *Janitor {
	j := new(Janitor)
	j.Pump = pump.New(pump.Job{
		Due: func(context.Context, int) ([]pump.Item, error) { return []pump.Item{{AtMS: j.nextMS.Load()}}, nil },
		Work: func(ctx context.Context, _ int64) error {
			retention := time.Duration(j.retention.Load())
			j.nextMS.Store(time.Now().Add(min(max(retention/4, time.Second), time.Hour)).UnixMilli())
			if retention == 0 {
				return nil
			}
			return s.Expire(ctx, time.Now().Add(-retention))
		},
		Workers: func() int { return 1 }, Failed: failed,
	})
	return j
}

// SetRetention says how long finished things are kept. 0 keeps everything.
func (j *Janitor) SetRetention(retention time.Duration) {
	if j.retention.Swap(int64(retention)) != int64(retention) {
		j.nextMS.Store(0)
		j.SetPaused(retention == 0)
	}
}
