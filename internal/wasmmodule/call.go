package wasmmodule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/ganglion-rt/ganglion/internal/policydata"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// Bounds on one call.
const (
	maxKeyBytes = 1024
	maxWrites   = 10_000 // keys and timers
	maxEvents   = 64
	maxTags     = 32 // on one event
	maxRequests = 32
)

// tagFromBot makes an event count toward the limit on turns in a row with no human between.
const tagFromBot = "chat:from-bot"

// A call is one run of a hook. It answers the guest's host calls, and gathers their effects to commit together.
type call struct {
	module   *Module
	place    modules.Place
	scope    modules.Channel
	fired    *firedTimer // the timer that it is for
	replaced bool        // a successor has the state, and may be using it
	inTurn   bool        // the agent's own turn set it off, so what it emits could set off the next

	writes   map[string]modules.Write
	timers   map[string]modules.Timer
	events   []modules.Event
	data     *[]byte // for the policy
	bytes    int64   // of the values in writes and timers
	requests int
}

// A refusal is a host call's failure that the guest is told of. Any other error ends the call, so that a guest cannot
// take a failing store for an empty one.
type refusal struct{ error }

func refuse(format string, args ...any) error { return refusal{fmt.Errorf(format, args...)} }

func (m *Module) newCall(place modules.Place) *call {
	if place.Channel.ID == "" {
		place = modules.Place{}
	}
	c := &call{module: m, place: place, writes: map[string]modules.Write{}, timers: map[string]modules.Timer{}}
	if !m.shared {
		c.scope = place.Channel
	}
	return c
}

func (c *call) answer(ctx context.Context, q *wasmabi.HostCall) (answer wasmabi.HostAnswer, err error) {
	switch q.Kind {
	case wasmabi.HostGet:
		answer, err = c.get(ctx, q.Key)
	case wasmabi.HostList:
		answer, err = c.list(ctx, q.Key, q.After, q.Limit)
	case wasmabi.HostPut, wasmabi.HostDelete:
		err = c.put(modules.Write{Scope: c.scope, Key: q.Key, Value: q.Value, Delete: q.Kind == wasmabi.HostDelete})
	case wasmabi.HostSetTimer:
		err = c.setTimer(q.Key, q.AtMS, q.Value)
	case wasmabi.HostEmit:
		err = c.emit(q)
	case wasmabi.HostSetPolicyData:
		err = c.setPolicyData(q.Value)
	case wasmabi.HostHTTP:
		answer, err = c.fetch(ctx, q)
	}
	if _, ok := errors.AsType[refusal](err); ok {
		return wasmabi.HostAnswer{Error: strings.ToValidUTF8(err.Error(), "")}, nil
	}
	return answer, err
}

func (c *call) need(permission string) error {
	if !c.module.allowed.has(permission) {
		return refuse("this module is not allowed %q", permission)
	}
	return nil
}

func checkKey(what, key string) error {
	if key == "" || len(key) > maxKeyBytes || strings.ContainsFunc(key, unicode.IsControl) {
		return refuse("a %s must have 1 to %d bytes, and no control characters", what, maxKeyBytes)
	}
	return nil
}

// reserve makes room for a write or timer that grows what the call holds by some bytes.
func (c *call) reserve(grows int) error {
	switch {
	case c.replaced:
		return refuse("a module that is replaced cannot change its state or timers")
	case len(c.writes) >= maxWrites:
		return refuse("one call may change %d keys and timers", maxWrites)
	case c.bytes+int64(grows) > c.module.quota:
		return refuse("%v: the module may hold %d bytes", modules.ErrQuota, c.module.quota)
	}
	c.bytes += int64(grows)
	return nil
}

func (c *call) emit(q *wasmabi.HostCall) error {
	if err := c.need(mayEmit); err != nil {
		return err
	}
	place, given := c.place, true
	if q.Place != "" {
		place, given = c.module.places.open(q.Place)
	}
	switch {
	case !given:
		return refuse("a module can emit only to a place that it was given")
	case len(c.events) >= maxEvents:
		return refuse("one call may emit %d events", maxEvents)
	case strings.TrimSpace(q.Text) == "" || len(q.Text) > wasmabi.MaxText:
		return refuse("an event's text must have 1 to %d bytes", wasmabi.MaxText)
	case len(q.Tags) > maxTags:
		return refuse("an event may have %d tags", maxTags)
	case q.ID != "" && checkKey("", q.ID) != nil:
		return checkKey("non-empty id", q.ID)
	}
	for _, tag := range q.Tags {
		if err := checkKey("tag", tag); err != nil {
			return err
		}
	}
	if c.inTurn && !slices.Contains(q.Tags, tagFromBot) {
		q.Tags = append(q.Tags, tagFromBot)
	}
	c.events = append(c.events, modules.Event{Place: place, ID: q.ID, Content: []content.Block{content.Text(q.Text)}, Tags: q.Tags})
	return nil
}

func (c *call) setPolicyData(data []byte) error {
	if err := cmp.Or(c.need(mayData), c.reserve(0)); err != nil {
		return err
	}
	if _, err := policydata.Check(data); err != nil {
		return refusal{err}
	}
	c.data = &data
	return nil
}

func (c *call) fetch(ctx context.Context, q *wasmabi.HostCall) (wasmabi.HostAnswer, error) {
	if c.requests++; c.requests > maxRequests {
		return wasmabi.HostAnswer{}, refuse("one call may make %d requests", maxRequests)
	}
	answer, err := c.module.web.fetch(ctx, q)
	if err != nil {
		return answer, cmp.Or[error](ctx.Err(), refusal{err})
	}
	return answer, nil
}

func (c *call) commit(ctx context.Context) error {
	if len(c.writes)+len(c.timers)+len(c.events) == 0 && c.data == nil {
		return nil
	}
	return c.module.host.Commit(ctx, modules.Change{
		Writes: inOrder(c.writes), Timers: inOrder(c.timers), Events: c.events, PolicyData: c.data, Quota: c.module.quota,
	})
}

func inOrder[V any](byKey map[string]V) []V {
	var values []V
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		values = append(values, byKey[key])
	}
	return values
}
