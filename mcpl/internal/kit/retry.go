package kit

import (
	"context"
	"errors"
	"time"

	"github.com/ganglion-rt/ganglion/internal/backoff"
)

// maxReads is how often [Retry] tries. It is few, since later messages wait.
const maxReads = 5

// Retry repeats a request that is safe to repeat, for about seven seconds, unless it meets a [Refusal]. It also waits out
// rate limits, for as long as ctx allows.
func Retry(ctx context.Context, try func() error) error {
	for tries := 1; ; tries++ {
		err := patiently(ctx, try)
		_, final := errors.AsType[Refusal](err)
		_, limited := errors.AsType[Limited](err)
		if err == nil || final || limited || tries == maxReads || backoff.Sleep(ctx, backoff.Delay(tries, 500*time.Millisecond, 4*time.Second)) != nil {
			return err
		}
	}
}

// patiently calls try until it is not [Limited], or the wait would outlast ctx.
func patiently(ctx context.Context, try func() error) error {
	for {
		err := try()
		limited, ok := errors.AsType[Limited](err)
		wait := max(time.Duration(limited), 100*time.Millisecond)
		if deadline, bounded := ctx.Deadline(); !ok || bounded && time.Until(deadline) < wait || backoff.Sleep(ctx, wait) != nil {
			return err
		}
	}
}
