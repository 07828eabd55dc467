package discord

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/disgoorg/disgo/rest"
	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

const (
	missingAccess      rest.JSONErrorCode = 50001
	missingPermissions rest.JSONErrorCode = 50013

	everyRoute = "" // the key of the global rate limit
)

// A refusal is Discord's of one request, and says nothing of the next.
type refusal struct {
	kit.Refusal
	code rest.JSONErrorCode
}

func (r refusal) Unwrap() error { return r.Refusal }

// An api makes requests within the rate limits. It stands in for the library's limiter, which leaves a route locked for
// good when a wait would pass a deadline, and rounds waits down to whole seconds.
type api struct {
	rest.RateLimiter
	client rest.Client

	mu      sync.Mutex
	blocked map[string]time.Time // by route
	skew    time.Duration        // Discord's clock less this machine's
}

func newAPI(base, token string) *api {
	a := &api{RateLimiter: rest.NewNoopRateLimiter(), blocked: map[string]time.Time{}}
	a.client = rest.NewClient(token, rest.WithURL(base), rest.WithRateLimiter(a), rest.WithLogger(slog.New(slog.DiscardHandler)),
		rest.WithHTTPClient(&http.Client{Timeout: 30 * time.Second}),
		rest.WithUserAgent("DiscordBot (https://github.com/ganglion-rt/ganglion, 1)"))
	return a
}

func route(e *rest.CompiledEndpoint) string {
	return e.Endpoint.Method + e.Endpoint.Route + e.MajorParams
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }

// WaitBucket leaves the waiting to the caller.
func (a *api) WaitBucket(_ context.Context, e *rest.CompiledEndpoint) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	if wait := max(time.Until(a.blocked[route(e)]), time.Until(a.blocked[everyRoute])); wait > 0 {
		return kit.Limited(wait)
	}
	return nil
}

// UnlockBucket reads an answer's headers.
func (a *api) UnlockBucket(e *rest.CompiledEndpoint, answer *http.Response) error {
	if answer == nil {
		return nil
	}
	if answer.Header.Get("X-RateLimit-Remaining") == "0" {
		wait, _ := strconv.ParseFloat(answer.Header.Get("X-RateLimit-Reset-After"), 64)
		a.block(route(e), seconds(wait))
	}
	if date, err := http.ParseTime(answer.Header.Get("Date")); err == nil {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.skew = time.Until(date).Truncate(5 * time.Second)
	}
	return nil
}

func (a *api) block(route string, wait time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.blocked, func(_ string, until time.Time) bool { return time.Until(until) < 0 })
	a.blocked[route] = time.Now().Add(wait)
}

// now returns the time by Discord's clock.
func (a *api) now() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return time.Now().Add(a.skew)
}

func (a *api) do(ctx context.Context, e *rest.CompiledEndpoint, body, result any) error {
	err := a.client.Do(e, body, result, func(c *rest.RequestConfig) { c.Request = c.Request.WithContext(ctx) })
	failure, ok := errors.AsType[rest.Error](err)
	if !ok {
		return err
	}
	switch status := failure.Response.StatusCode; {
	case status == http.StatusTooManyRequests:
		header, _ := strconv.ParseFloat(failure.Response.Header.Get("Retry-After"), 64)
		wait, key := seconds(cmp.Or(gjson.GetBytes(failure.RsBody, "retry_after").Num, header, 5)), route(e)
		if gjson.GetBytes(failure.RsBody, "global").Bool() || failure.Message == "" { // the second is Discord's proxy
			key = everyRoute
		}
		a.block(key, wait)
		return kit.Limited(wait)
	case status == http.StatusUnauthorized:
		return badToken
	case status < http.StatusInternalServerError && failure.Code != 0:
		return refusal{kit.Refusal(fmt.Sprintf("Discord refused: %s (%d)", failure.Message, failure.Code)), failure.Code}
	}
	return fmt.Errorf("the Discord API answered %s", failure.Response.Status)
}

// get waits out short rate limits.
func (a *api) get(ctx context.Context, e *rest.CompiledEndpoint, result any) error {
	for tries := 1; ; tries++ {
		err := a.do(ctx, e, nil, result)
		wait, limited := errors.AsType[kit.Limited](err)
		if !limited || tries == 5 || time.Duration(wait) > time.Minute {
			return err
		}
		if err := backoff.Sleep(ctx, time.Duration(wait)); err != nil {
			return err
		}
	}
}
