package main

import (
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests/policy"
)

func TestAnAccountBelongsToOnePerson(t *testing.T) {
	for settings, want := range map[string]string{
		`{"people": {"user1": ["slack/U1"], "user2": ["slack/U1"]}}`: "people.user2 has slack/U1, which user1 has too",
		`{"people": {"user1": ["U1"]}}`:                              "is not SERVER/AUTHOR-ID",
	} {
		if _, err := policy.Configure(configure, settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}
