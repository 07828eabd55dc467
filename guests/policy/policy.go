// Package policy is the SDK for routing policies written in Go. A policy is one function from an [Event] to a
// [Decision]:
//
//	func route(e policy.Event) policy.Decision {
//		if !e.Addressed() {
//			return policy.Because("not for us")
//		}
//		return policy.Because("addressed").Spawn("", "").Wake("")
//	}
//
// It runs as ordinary Go in a test. Built with GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared, and given to
// [Register] from an init function, it runs in the host's sandbox. There it may depend only on its settings and its
// event: instances come and go, so what it must remember goes in the channel's state.
package policy

import (
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/guests/guest"
	"github.com/ganglion-rt/ganglion/guests/internal/serve"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A Func decides what becomes of an event. The event's slices are reused once it returns.
type Func func(Event) Decision

// Setup holds a policy's settings and the host's agents.
type Setup = guest.Setup

// A Feature is an addition to the ABI's first edition.
type Feature string

// The features. All but FeatureHandover work whether or not a policy names them.
const (
	FeatureSpawnFrom   Feature = wasmabi.FeatureSpawnFrom
	FeatureHandover    Feature = wasmabi.FeatureHandover // only a policy that names it is asked about handovers
	FeatureAbort       Feature = wasmabi.FeatureAbort
	FeatureUndo        Feature = wasmabi.FeatureUndo
	FeatureAttachments Feature = wasmabi.FeatureAttachments
	FeaturePolicyData  Feature = wasmabi.FeaturePolicyData
)

// Register makes this binary a policy. configure runs once on each instance. The name owns the policy's state and
// timers: a policy of another name starts with none. A host that lacks one of the features refuses the policy.
func Register(name, version string, configure func(Setup) (Func, error), features ...Feature) {
	manifest := wasmabi.Manifest{Name: name, Version: version, Role: wasmabi.RolePolicy}
	for _, feature := range features {
		manifest.Requires = append(manifest.Requires, string(feature))
	}
	if slices.Contains(features, FeatureHandover) {
		manifest.Handles = []string{wasmabi.FeatureHandover}
	}
	serve.Register(manifest, func(setup Setup, _ *wasmabi.Manifest) (serve.Handler, error) {
		route, err := configure(setup)
		var event Event
		var decision Decision
		return func(request *wasmabi.Request, response *wasmabi.Response) {
			if request.Route != nil {
				event.set(request.Route)
				decision = route(event)
				response.Decision = (*wasmabi.Decision)(&decision)
			}
		}, err
	})
}

// Configure runs configure as the host would, with settings written as JSON, for a test.
func Configure(configure func(Setup) (Func, error), settings string, agents ...string) (Func, error) {
	return serve.Configure(configure, &wasmabi.Init{Config: []byte(settings), Agents: agents})
}

func (e *Event) set(route *wasmabi.Route) {
	e.Now, e.Channel, e.State, e.Seed = time.UnixMilli(route.NowMS), route.Channel, route.State, route.Seed
	e.Handover, e.Data = route.Handover, route.Data
	if route.Message != nil {
		e.Message, e.Timer = *route.Message, ""
	} else if route.Timer != nil {
		e.Message, e.Timer = Message{}, route.Timer.Name
	}
	e.Bindings, e.Timers = e.Bindings[:0], e.Timers[:0]
	for i := range route.Bindings {
		b := &route.Bindings[i]
		e.Bindings = append(e.Bindings, Binding{
			Key: b.Key, Agent: b.Agent, Generation: int(b.Generation), Scope: b.Scope, HandedOver: b.HandedOver,
			LastDelivery: time.UnixMilli(b.LastDeliveryMS), LastWake: time.UnixMilli(b.LastWakeMS),
		})
	}
	for _, t := range route.Timers {
		e.Timers = append(e.Timers, Timer{Name: t.Name, At: time.UnixMilli(t.AtMS)})
	}
}
