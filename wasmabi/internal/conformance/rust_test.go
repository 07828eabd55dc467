//go:build cgo && rust

package conformance

import (
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

func TestTheRustSDKReadsEveryFieldAndWritesEveryAction(t *testing.T) {
	wasm, err := guests.Build(t.Context(), "../../../guests/internal/probes/rust-policy")
	if err != nil {
		t.Fatal(err)
	}
	route := event()
	route.Handover, route.Data, route.Bindings[0].HandedOver = &wasmabi.Handover{Key: "k", Agent: "b"}, "[1]", true
	route.Message.Attachments = []wasmabi.Attachment{{Type: "image", MIMEType: "image/png", Size: 9, Name: "a"}}
	want := firstEditionProbe()
	want.Reason = strings.NewReplacer(
		"} Event", `} ["spawn_from", "handover", "abort", "undo", "attachments", "policy_data"] Event`,
		"truncated: true", `truncated: true, attachments: [Attachment { kind: "image", mime_type: "image/png", size: 9, name: "a" }]`,
		"scope: Shared", "scope: Shared, handed_over: true",
		"775813", `775813, handover: Some(Handover { key: "k", agent: "b" }), data: "[1]"`,
	).Replace(want.Reason)
	want.Actions = append(want.Actions,
		wasmabi.Action{Kind: wasmabi.ActionSpawn, Key: "n", HasFrom: true, NoteFrom: "k", HasNoteFrom: true},
		wasmabi.Action{Kind: wasmabi.ActionAbort, Key: "k", Report: true},
		wasmabi.Action{Kind: wasmabi.ActionUndo, Key: "k", Turns: 2, Report: true})
	checkProbe(t, wasm, route, want)
}
