package mcpl

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
)

const (
	// hookTime is the longest that a server can keep an inference waiting.
	hookTime      = 5 * time.Second
	maxInjections = 64
	// A hook that is late so often in a row is left out for a while, or it would delay every turn of every server.
	hookStrikes = 3
	hookRest    = time.Minute
)

// Position says where an [Injection] goes.
type Position string

// The positions.
const (
	PositionSystem     Position = "system"
	PositionBeforeUser Position = "beforeUser"
	PositionAfterUser  Position = "afterUser"
)

var positions = map[Position]grant.Set{
	PositionSystem: grant.InjectSystem, PositionBeforeUser: grant.InjectBeforeUser, PositionAfterUser: grant.InjectAfterUser,
}

// An Injection is context that a server adds to one inference.
type Injection struct {
	Server    string
	Namespace string
	Position  Position
	Content   []content.Block
}

type place struct {
	ChannelID string `json:"channelId"`
	ThreadID  string `json:"threadId,omitempty"`
}

type hookChannels struct {
	Incoming        place `json:"incoming"`
	DefaultOutgoing place `json:"defaultOutgoing"`
}

type hookParams struct {
	turn
	UserMessage *string       `json:"userMessage"`
	Model       *modelInfo    `json:"model"`
	Channels    *hookChannels `json:"channels,omitempty"`
}

// A hookClient makes the calls to a server for which an inference waits: its hook, and renders.
type hookClient struct {
	remote   *remote
	access   *access
	channels *channelClient

	unanswered atomic.Int32
	lateness   lateness
}

// runHooks asks all the servers at once, and returns their injections in the order of the servers.
func runHooks(ctx context.Context, hooks []*hookClient, inf Inference) []Injection {
	answers := make([][]Injection, len(hooks))
	var wg sync.WaitGroup
	for i, h := range hooks {
		wg.Go(func() { answers[i] = h.beforeInference(ctx, inf) })
	}
	wg.Wait()
	return slices.Concat(answers...)
}

func (h *hookClient) beforeInference(ctx context.Context, inf Inference) (injections []Injection) {
	if h.lateness.resting() {
		return nil
	}
	params := hookParams{turn: turnOf(inf), Model: wireModel(inf.Model)}
	origin := inf.origin()
	own := origin.Server == h.remote.id
	if !own {
		origin.Channel = ""
	}
	if h.access.may(grant.Observe) && inf.UserText != "" && (own || h.remote.settings().policy().Names(grant.Observe)) {
		params.UserMessage = &inf.UserText
	}
	if inf.Server == h.remote.id && inf.Channel != "" { // a server learns of no channels but its own
		here := place{ChannelID: inf.Channel, ThreadID: inf.Thread}
		params.Channels = &hookChannels{Incoming: here, DefaultOutgoing: here}
	}
	result, err := h.call(ctx, "context/beforeInference", params)
	if _, late := errors.AsType[timeoutError](err); late || err == nil {
		h.lateness.record(late)
	}
	if err != nil {
		if ctx.Err() == nil && h.remote.alive() {
			h.remote.warn("an inference went on without its hook: %v", err)
		}
		return nil
	}
	// Each is authorised by its own position, against the grant as it is now. The feature set that it claims is no matter.
	for _, in := range dialect.Injections(result, maxInjections) {
		switch capability, known := positions[Position(in.Position)]; {
		case in.Err != nil:
			h.remote.warn("a malformed injection was left out: %v", in.Err)
		case !known || !h.access.may(capability):
			h.remote.warn("an injection at %q was left out, as that is not in its grant", in.Position)
		case len(in.Content) > 0 && !h.channels.aboutAnother(ctx, in, origin.Channel):
			injections = append(injections, Injection{h.remote.id, in.Namespace, Position(in.Position), in.Content})
		}
	}
	return injections
}

// call makes a call for which an inference is waiting.
func (h *hookClient) call(ctx context.Context, method string, params any) (result gjson.Result, err error) {
	ctx, cancel := h.remote.bound(ctx, min(hookTime, h.remote.settings().RequestTimeout))
	defer cancel()
	h.unanswered.Add(1)
	// It is counted out as its answer is read, so that an inference/request right behind the answer is not refused.
	failed := h.remote.peer.CallInOrder(ctx, method, params, func(r gjson.Result, e error) {
		h.unanswered.Add(-1)
		result, err = r, e
	})
	if failed != nil {
		h.unanswered.Add(-1)
		h.remote.probeDue.Raise()
		return gjson.Result{}, failed
	}
	return result, err
}

// lateness remembers how a server's hook has kept inferences waiting.
type lateness struct {
	mu      sync.Mutex
	strikes int
	last    time.Time
}

func (l *lateness) record(late bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.strikes, l.last = l.strikes+1, time.Now(); !late {
		l.strikes = 0
	}
}

func (l *lateness) resting() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.strikes >= hookStrikes && time.Since(l.last) < hookRest
}
