// Package backoff says how long to wait before something that failed is tried again, and waits.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Delay returns how long to wait after so many failures in a row: first, doubled each time up to most, less up to a
// quarter at random.
func Delay(failures int, first, most time.Duration) time.Duration {
	d := most
	if doublings := max(failures-1, 0); first <= most>>doublings {
		d = first << doublings
	}
	return d - rand.N(d/4+1)
}

// Sleep waits until d has passed or ctx has ended, and returns the error of ctx.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
