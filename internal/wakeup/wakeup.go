// Package wakeup tells a goroutine that there may be work for it.
package wakeup

import "context"

// A Signal wakes one goroutine. Those that are raised while it is busy become one.
type Signal chan struct{}

// New returns a signal that has not been raised.
func New() Signal { return make(Signal, 1) }

// Raise never blocks. On a nil Signal it does nothing.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Wait reports whether the signal came before ctx ended.
func (s Signal) Wait(ctx context.Context) bool {
	select {
	case <-s:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
