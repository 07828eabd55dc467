package main

import (
	"testing"

	"github.com/ganglion-rt/ganglion/guests/policy"
)

func TestAMentionWakesTheAgent(t *testing.T) {
	d := route(policy.Event{
		Channel: policy.Channel{ID: "general", Kind: policy.KindChannel},
		Message: policy.Message{Text: "hello", Tags: []string{policy.TagAddressed}},
	})
	if got, want := d.String(), `spawn ""; deliver "" wake`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
