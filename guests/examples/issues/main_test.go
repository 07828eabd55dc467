package main

import (
	"testing"

	"github.com/ganglion-rt/ganglion/guests/module"
	"github.com/ganglion-rt/ganglion/guests/module/moduletest"
)

func TestAnIssueIsReadOrItsAbsenceTold(t *testing.T) {
	host, err := moduletest.New(configure, `{"repository": "a/b", "api": "https://git.example/v1"}`)
	if err != nil {
		t.Fatal(err)
	}
	host.HTTP = func(r module.Request) (module.Response, error) {
		if r.URL != "https://git.example/v1/repos/a/b/issues/7" {
			return module.Response{Status: 404}, nil
		}
		return module.Response{Status: 200, Body: []byte(`{"title": "It leaks", "state": "open", "body": null}`)}, nil
	}
	if got, err := host.Tool("general", "read", `{"number": 7}`); got != "It leaks (open)" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := host.Tool("general", "read", `{"number": 8}`); err == nil || err.Error() != "there is no such issue" {
		t.Errorf("got %v", err)
	}
}
