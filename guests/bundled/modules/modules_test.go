package main

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/guests/guest"
	"github.com/ganglion-rt/ganglion/guests/module"
	"github.com/ganglion-rt/ganglion/guests/module/moduletest"
)

// start returns a module's host, and a check of a tool's answer against a pattern.
func start(t *testing.T, configure func(module.Setup) (module.Module, error)) (*moduletest.Host, func(place module.Place, tool, input, want string)) {
	host, err := moduletest.New(configure, "")
	if err != nil {
		t.Fatal(err)
	}
	return host, func(place module.Place, tool, input, want string) {
		t.Helper()
		got, err := host.Tool(place, tool, input)
		if err != nil {
			got = "error: " + err.Error()
		}
		if !guest.Match(want, got) {
			t.Errorf("%s %.80s: got %q, want %q", tool, input, got, want)
		}
	}
}

func TestNotesAreSavedReadFoundAndDeleted(t *testing.T) {
	_, expect := start(t, notes)
	expect("a", "save", `{"name": "Plan", "text": "old"}`, `Saved "Plan".`)
	expect("a", "save", `{"name": " Plan ", "text": "Ship on\nFriday"}`, `Saved "Plan".`)
	expect("a", "save", `{"name": "lunch", "text": "Friday"}`, "Saved*")
	expect("a", "read", `{"name": "Plan"}`, "Ship on\nFriday")
	expect("b", "read", `{"name": "Plan"}`, "error: there is no note*")
	expect("a", "search", `{"query": "friday PLAN"}`, "Plan: Ship on Friday")
	expect("a", "search", `{}`, "Plan: Ship on Friday\nlunch: Friday")
	expect("a", "delete", `{"name": "Plan"}`, "Deleted*")
	expect("a", "delete", `{"name": "Plan"}`, "error: there is no note*")
	expect("a", "search", `{"query": "ship"}`, "No notes match.")
}

func TestABadSaveKeepsTheOldNote(t *testing.T) {
	_, expect := start(t, notes)
	expect("a", "save", `{"name": "n", "text": "kept"}`, "Saved*")
	expect("a", "save", `{"name": "n"}`, "error: text is required")
	expect("a", "save", `{"name": "n", "text": 7}`, "error: text must be a string")
	expect("a", "save", `{"name": "n", "text": "`+strings.Repeat("x", maxNoteBytes+1)+`"}`, "error: text must be at most*")
	expect("a", "save", `{"name": "", "text": "x"}`, "error: name must be*")
	expect("a", "read", `{"name": "n"}`, "kept")
}

func TestASearchIsBounded(t *testing.T) {
	_, expect := start(t, notes)
	for i := range maxMatches + 1 {
		expect("a", "save", fmt.Sprintf(`{"name": "%d", "text": "%s"}`, i, strings.Repeat("é", 500)), "Saved*")
	}
	expect("a", "search", `{}`, "0: "+strings.Repeat("é", excerptRunes)+"…\n*There are more: narrow the query.")
}

func TestRemindersFireInTheirPlaceAtTheirTime(t *testing.T) {
	host, expect := start(t, reminders)
	expect("a", "set", `{"text": "tea", "in": "1d"}`, "Reminder 1 is set for 2030-01-02T09:00:00Z.")
	expect("a", "set", `{"text": "never", "in": "1h"}`, "Reminder 2*")
	expect("b", "set", `{"text": "call", "at": "2030-01-01T12:00:00+01:00"}`, "Reminder 1 is set for 2030-01-01T11:00:00Z.")
	expect("a", "list", `{}`, "2030-01-01T10:00:00Z (id 2) never\n2030-01-02T09:00:00Z (id 1) tea")
	expect("b", "cancel", `{"id": 2}`, "error: no reminder 2*")
	expect("a", "cancel", `{"id": 2}`, "Reminder 2 is cancelled.")
	want := []module.Event{{Place: "b", Text: "Reminder: call"}, {Place: "a", Text: "Reminder: tea"}}
	for i, d := range []time.Duration{24*time.Hour - time.Second, time.Second} {
		if err := host.Advance(d); err != nil || !reflect.DeepEqual(host.Events, want[:i+1]) {
			t.Errorf("got %+v, %v", host.Events, err)
		}
	}
	expect("a", "list", `{}`, "No reminders are pending.")
}

func TestAReminderThatCannotWorkIsRefused(t *testing.T) {
	_, expect := start(t, reminders)
	expect("a", "set", `{"text": "x"}`, "error: give either in or at")
	expect("a", "set", `{"text": "x", "in": "soon"}`, "error: in is*")
	expect("a", "set", `{"text": "x", "at": "2030-01-01 10:00"}`, "error: at must be*")
	expect("a", "set", `{"text": "x", "at": "2020-01-01T10:00:00Z"}`, "error: that time has passed*")
	expect("a", "set", `{"text": " ", "in": "1h"}`, "error: text must*")
	for range maxReminders {
		expect("a", "set", `{"text": "x", "in": "1h"}`, "Reminder*")
	}
	expect("a", "set", `{"text": "x", "in": "1h"}`, "error: 100 reminders are pending*")
}
