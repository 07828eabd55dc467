package main

import (
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/guests/policy"
)

func TestAnAccountBelongsToOnePerson(t *testing.T) {
	for settings, want := range map[string]string{
		`{"people": {"alice": ["slack/U1"], "bob": ["slack/U1"]}}`: "people.bob has slack/U1, which alice has too",
		`{"people": {"alice": ["U1"]}}`:                            "is not SERVER/AUTHOR-ID",
	} {
		if _, err := policy.Configure(configure, settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", settings, err, want)
		}
	}
}
