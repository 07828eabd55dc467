package router

import (
	"cmp"
	"slices"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

func findBinding(bindings []routestore.Binding, key string) (int, bool) {
	return slices.BinarySearchFunc(bindings, key, func(b routestore.Binding, key string) int { return cmp.Compare(b.Key, key) })
}

func findTimer(timers []routestore.Timer, name string) (int, bool) {
	return slices.BinarySearchFunc(timers, name, func(t routestore.Timer, name string) int { return cmp.Compare(t.Name, name) })
}

// stale reports whether an event is the firing of a timer that has since been replaced or cancelled.
func stale(v *routestore.View, event *routestore.Event) bool {
	if event.Timer == nil {
		return false
	}
	i, armed := findTimer(v.Timers, event.Timer.Name)
	return !armed || v.Timers[i].Fired != event.ID
}

// lapsed reports whether an event is a handover that its conversation is no longer there to make.
func lapsed(v *routestore.View, event *routestore.Event) bool {
	if event.Handover == nil {
		return false
	}
	_, bound := findBinding(v.Bindings, event.Handover.Key)
	return event.Lapsed || !bound
}

// describe fills route with all that the policy may know about an event.
func describe(v *routestore.View, event *routestore.Event, route *wasmabi.Route) {
	*route = wasmabi.Route{
		NowMS: event.NowMS, Seed: event.Seed, Message: event.Message, Timer: event.Timer, Handover: event.Handover, Data: v.Data.JSON,
		Channel: v.Channel, State: v.State, Bindings: route.Bindings[:0], Timers: route.Timers[:0],
	}
	for _, b := range v.Bindings {
		route.Bindings = append(route.Bindings, wasmabi.Binding{
			Key: b.Key, Agent: b.Conversation.Agent, Generation: b.Conversation.Generation, Scope: b.Conversation.Scope,
			LastDeliveryMS: b.LastDeliveryMS, LastWakeMS: b.LastWakeMS, HandedOver: b.Conversation.HandedOver,
		})
	}
	for _, t := range v.Timers {
		if event.Timer == nil || t.Name != event.Timer.Name {
			route.Timers = append(route.Timers, t.ArmedTimer)
		}
	}
}

// advance shows the next event of a batch what a decision will have done. Spawns and stops end a batch, so it leaves
// them out.
func advance(v *routestore.View, event *routestore.Event, d *wasmabi.Decision) {
	if event.Timer != nil {
		v.Timers = setTimer(v.Timers, event.Timer.Name, 0)
	}
	for i := range d.Actions {
		switch a := &d.Actions[i]; a.Kind {
		case wasmabi.ActionDeliver:
			delivered(v, a, event.NowMS)
		case wasmabi.ActionSetTimer:
			v.Timers = setTimer(v.Timers, a.Name, a.AtMS)
		}
	}
	if d.SetState {
		v.State = d.State
	}
}

func delivered(v *routestore.View, a *wasmabi.Action, nowMS int64) {
	at, bound := findBinding(v.Bindings, a.Key)
	if !bound {
		return
	}
	for i := range v.Bindings { // several keys may point at a trunk
		if b := &v.Bindings[i]; b.Conversation.ID == v.Bindings[at].Conversation.ID {
			countDelivery(b, nowMS, a.Wake)
		}
	}
}

func countDelivery(b *routestore.Binding, nowMS int64, wake bool) {
	b.Deliveries++
	b.LastDeliveryMS = max(b.LastDeliveryMS, nowMS)
	if wake {
		b.LastWakeMS = max(b.LastWakeMS, nowMS)
	}
}

// setTimer arms a timer among timers, or cancels it when atMS is 0.
func setTimer(timers []routestore.Timer, name string, atMS int64) []routestore.Timer {
	i, armed := findTimer(timers, name)
	if armed {
		timers = slices.Delete(timers, i, i+1)
	}
	if atMS == 0 {
		return timers
	}
	return slices.Insert(timers, i, routestore.Timer{ArmedTimer: wasmabi.ArmedTimer{Name: name, AtMS: atMS}})
}
