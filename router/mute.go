package router

import (
	"slices"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// mute takes out of a decision about an event that is only context whatever would cost a turn or a post. What is left
// delivers it to conversations that were there already.
func mute(view *routestore.View, event *routestore.Event, d *wasmabi.Decision) {
	if event.Message == nil || !slices.Contains(event.Message.Tags, tag.ContextOnly) {
		return
	}
	d.Actions = slices.DeleteFunc(d.Actions, func(a wasmabi.Action) bool {
		_, bound := findBinding(view.Bindings, a.Key)
		return a.Kind != wasmabi.ActionSetTimer && (a.Kind != wasmabi.ActionDeliver || !bound)
	})
	for i := range d.Actions {
		d.Actions[i].Wake = false
	}
	d.Reason = "it is only context, so the host lets it start and wake no conversation"
}
