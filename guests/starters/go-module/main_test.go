package main

import (
	"testing"

	"github.com/ganglion-rt/ganglion/guests/module/moduletest"
)

func TestAnAddedItemIsShown(t *testing.T) {
	host, err := moduletest.New(configure, "{}")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := host.Tool("general", "add", `{"item": "buy milk"}`); err != nil {
		t.Fatal(err)
	}
	if got, err := host.BeforeTurn("general"); got != "To do: buy milk" {
		t.Errorf("got %q, %v", got, err)
	}
}
