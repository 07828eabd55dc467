package outbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/internal/split"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

const (
	// maxTries bounds how often a channel may be shown a part by a server that posts it and then drops its connection.
	maxTries = 8
	// maxFaults is lower, since a server that says it failed may be refusing for good, and other replies wait.
	maxFaults = 4
	// A server that asks for another try gets one at least every outagePause, which makes maxOutageTries nearly an hour.
	outagePause    = 15 * time.Second
	maxOutageTries = 240
	// stopGrace lets a publish that is under way be confirmed, so that the next start need not repeat it.
	stopGrace = 2 * time.Second
	// safeLength is the least limit of the known platforms. A longer post that is refused in words which do not blame
	// its length is tried at this length before it is parked.
	safeLength = 2000
)

// send posts what is left of a reply, part by part, and records each part before the next leaves.
func (o *Outbox) send(ctx context.Context, reply *store.Unsent) error {
	limit := o.servers.PostLimit(ctx, reply.Place.Channel.Server, reply.Place.Channel.ID)
	for at := split.At(reply.Text, reply.Posted); ctx.Err() == nil; {
		end := cmp.Or(reply.PartEnd, at.End(cmp.Or(limit, math.MaxInt)))
		part := at.Part(end)
		var failure error
		if part != "" || reply.Text == "" {
			if err := o.store.Sending(ctx, reply, end); err != nil {
				return err
			}
			failure = o.publish(ctx, reply, part, end)
		}

		long, isLong := errors.AsType[*mcpl.TooLongError](failure)
		switch {
		case failure == nil && end == len(reply.Text):
			return o.store.Delivered(ctx, reply)
		case failure == nil:
			if err := o.store.PartDelivered(ctx, reply, end); err != nil {
				return err
			}
			at = at.Advance(end)
		case isLong:
			limit, reply.PartEnd = long.Limit, 0
		case limit == 0 && refusedForGood(reply, failure) && split.Length(part) > safeLength:
			limit, reply.PartEnd = safeLength, 0
		default:
			return o.failed(ctx, reply, failure)
		}
	}
	return context.Cause(ctx)
}

func (o *Outbox) publish(ctx context.Context, reply *store.Unsent, part string, end int) error {
	ctx, cancel := callback.Linger(ctx, stopGrace)
	defer cancel()
	ctx, span := o.spans.Deliver(ctx, reply.Trace, reply.Place.Channel.Server)
	err := o.servers.Publish(ctx, reply.Place.Channel.Server, mcpl.Post{
		ID: o.store.PostID(reply, end), Channel: reply.Place.Channel.ID, Thread: reply.Place.Thread,
		Conversation: strconv.FormatInt(reply.Conversation, 10), Content: []content.Block{content.Text(part)},
	})
	span.Finish(err)
	return err
}

func refusedForGood(reply *store.Unsent, failure error) bool {
	return errors.Is(failure, mcpl.ErrRefused) || errors.Is(failure, mcpl.ErrServerFault) && reply.Failures+1 >= maxFaults
}

// failed has a reply wait or parks it, when a part has not been confirmed.
func (o *Outbox) failed(ctx context.Context, reply *store.Unsent, failure error) error {
	why := failure.Error()
	switch {
	case errors.Is(failure, mcpl.ErrDown):
		return errors.Join(failure, o.store.NotSent(ctx, reply, failure))
	case errors.Is(failure, mcpl.ErrUnknownServer):
		return errors.Join(o.store.NotSent(ctx, reply, failure), o.store.Park(ctx, reply, cause.Cause{Code: cause.NoServer}))
	case errors.Is(failure, mcpl.ErrUnconfirmed):
		return o.store.Park(ctx, reply, cause.Unconfirmed.With(why))
	case refusedForGood(reply, failure) && reply.Posted > 0:
		return o.store.Park(ctx, reply, cause.PostedInPart.With(why))
	case refusedForGood(reply, failure):
		return o.store.Park(ctx, reply, cause.Stated.With(why))
	case errors.Is(failure, mcpl.ErrTryLater) && reply.Failures+1 >= maxOutageTries:
		return o.store.Park(ctx, reply, cause.Stated.With(fmt.Sprintf("it was tried %d times: %s", maxOutageTries, why)))
	case errors.Is(failure, mcpl.ErrTryLater):
		wait := backoff.Delay(reply.Failures+1, time.Second, outagePause)
		return errors.Join(o.store.NotSent(ctx, reply, failure), o.store.Unconfirmed(ctx, reply, wait, failure))
	case reply.Failures+1 >= maxTries && ctx.Err() == nil:
		return o.store.Park(ctx, reply, cause.Stated.With(fmt.Sprintf("it was sent %d times and never confirmed: %s", maxTries, why)))
	}
	return o.store.Unconfirmed(ctx, reply, backoff.Delay(reply.Failures+1, time.Second, time.Minute), failure)
}
