// Package moduletest runs a module as ordinary Go, against a host in memory. It applies no permissions or limits:
// `ganglion guest test` runs the built module under those.
package moduletest

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/guests/internal/serve"
	"github.com/ganglion-rt/ganglion/guests/module"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A Host runs one module. A place is any string that a test likes, and each has its own state and timers.
type Host struct {
	Now        time.Time
	Events     []module.Event // all that were emitted
	PolicyData []byte         // as it was last set
	// HTTP answers the module's requests. While it is nil, they fail.
	HTTP func(module.Request) (module.Response, error)

	module module.Module
	state  map[slot][]byte
	timers map[slot]module.Timer
}

type slot struct{ place, name string }

// New configures a module with settings written as JSON, and starts it.
func New(configure func(module.Setup) (module.Module, error), settings string) (*Host, error) {
	m, err := serve.Configure(configure, &wasmabi.Init{Config: []byte(settings)})
	if err != nil {
		return nil, err
	}
	h := &Host{
		Now:    time.Date(2030, time.January, 1, 9, 0, 0, 0, time.UTC),
		module: m, state: map[slot][]byte{}, timers: map[slot]module.Timer{},
	}
	_, err = h.Run(wasmabi.Hook{Kind: wasmabi.HookStart})
	return h, err
}

// Tool calls a tool from a place, with its arguments written as JSON.
func (h *Host) Tool(place module.Place, name, input string) (string, error) {
	return h.Run(wasmabi.Hook{Kind: wasmabi.HookTool, Place: string(place), Name: name, Data: []byte(input)})
}

// BeforeTurn returns the context that the module adds to a turn in a place.
func (h *Host) BeforeTurn(place module.Place) (string, error) {
	return h.Run(wasmabi.Hook{Kind: wasmabi.HookBeforeTurn, Place: string(place)})
}

// Advance lets time pass, and fires the timers that fall due. It stops at one that fails.
func (h *Host) Advance(d time.Duration) error {
	end := h.Now.Add(d)
	for len(h.timers) > 0 {
		next := slices.MinFunc(slices.Collect(maps.Keys(h.timers)), func(a, b slot) int {
			return cmp.Or(h.timers[a].At.Compare(h.timers[b].At), cmp.Compare(a.place, b.place), cmp.Compare(a.name, b.name))
		})
		t := h.timers[next]
		if t.At.After(end) {
			break
		}
		h.Now = t.At
		delete(h.timers, next)
		hook := wasmabi.Hook{Kind: wasmabi.HookTimer, Place: next.place, Name: t.Name, Data: t.Data, AtMS: t.At.UnixMilli()}
		if _, err := h.Run(hook); err != nil {
			h.timers[next] = t
			return err
		}
	}
	h.Now = end
	return nil
}

// Run calls any hook, and returns its text. A call that fails has no effects.
func (h *Host) Run(hook wasmabi.Hook) (string, error) {
	state, timers, events, data := maps.Clone(h.state), maps.Clone(h.timers), h.Events, h.PolicyData
	hook.NowMS = h.Now.UnixMilli()
	result := serve.RunHook(&h.module, &hook, func(call *wasmabi.HostCall) wasmabi.HostAnswer { return h.answer(hook.Place, call) })
	if result == nil || len(result.Content) == 0 && !result.IsError {
		return "", nil
	}
	text := ""
	if len(result.Content) > 0 {
		text = result.Content[0].Text
	}
	if result.IsError {
		h.state, h.timers, h.Events, h.PolicyData = state, timers, events, data
		return "", errors.New(text)
	}
	return text, nil
}

func (h *Host) answer(place string, call *wasmabi.HostCall) (answer wasmabi.HostAnswer) {
	at := slot{place, call.Key}
	switch call.Kind {
	case wasmabi.HostGet:
		value, found := h.state[at]
		answer.Value, answer.Found = slices.Clone(value), found
	case wasmabi.HostPut:
		h.state[at] = slices.Clone(call.Value)
	case wasmabi.HostDelete:
		delete(h.state, at)
	case wasmabi.HostList:
		for s, value := range h.state {
			if s.place == place && strings.HasPrefix(s.name, call.Key) && s.name > call.After {
				answer.Entries = append(answer.Entries, module.Entry{Key: s.name, Value: slices.Clone(value)})
			}
		}
		slices.SortFunc(answer.Entries, func(a, b module.Entry) int { return cmp.Compare(a.Key, b.Key) })
	case wasmabi.HostSetTimer:
		if delete(h.timers, at); call.AtMS != 0 {
			due := time.UnixMilli(max(call.AtMS, h.Now.Add(time.Second).UnixMilli()))
			h.timers[at] = module.Timer{Name: call.Key, At: due, Data: slices.Clone(call.Value)}
		}
	case wasmabi.HostEmit:
		to := module.Place(cmp.Or(call.Place, place))
		h.Events = append(h.Events, module.Event{Place: to, Text: call.Text, Tags: call.Tags, ID: call.ID})
	case wasmabi.HostSetPolicyData:
		h.PolicyData = slices.Clone(call.Value)
	case wasmabi.HostHTTP:
		if h.HTTP == nil {
			return wasmabi.HostAnswer{Error: "the test host has no HTTP function"}
		}
		response, err := h.HTTP(module.Request{Method: call.Method, URL: call.URL, Headers: call.Headers, Body: call.Value})
		if err != nil {
			return wasmabi.HostAnswer{Error: err.Error()}
		}
		answer.Status, answer.Headers, answer.Value = response.Status, response.Headers, response.Body
	}
	return answer
}
