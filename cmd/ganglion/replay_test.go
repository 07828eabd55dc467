package main

import (
	"testing"

	"github.com/ganglion-rt/ganglion/inspect"
)

func TestOnlyATimerIsCalledOne(t *testing.T) {
	for want, e := range map[string]inspect.Example{
		"timer idle": {Timer: "idle"}, "module reminders": {Module: "reminders"}, "m1": {MessageID: "m1"}, "a message with no id": {},
	} {
		if got := eventName(e); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
