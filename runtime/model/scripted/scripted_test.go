package scripted_test

import (
	"errors"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
)

func TestStepsAreTakenOnceInOrder(t *testing.T) {
	broken := errors.New("broken")
	m := scripted.New(scripted.Call("weather", `{"city":"Oslo"}`), scripted.Fail(broken), scripted.Say("rain"))

	first, err := m.Generate(t.Context(), model.Request{System: "first"})
	if err != nil || first.Stop != model.StopTools || string(first.Message.Calls[0].Input) != `{"city":"Oslo"}` {
		t.Fatalf("first = %+v, %v", first, err)
	}
	if _, err := m.Generate(t.Context(), model.Request{}); !errors.Is(err, broken) {
		t.Fatalf("second: %v", err)
	}
	var streamed string
	third, err := m.Generate(t.Context(), model.Request{OnText: func(s string) { streamed += s }})
	if err != nil || third.Message.Text() != "rain" || streamed != "rain" {
		t.Fatalf("third = %+v, %v; streamed %q", third, err, streamed)
	}
	_, err = m.Generate(t.Context(), model.Request{})
	if failure, ok := errors.AsType[*model.Error](err); !ok || failure.Kind != model.Refused {
		t.Fatalf("past the end: %v", err)
	}
	if got := m.Requests(); len(got) != 4 || got[0].System != "first" {
		t.Errorf("requests = %+v", got)
	}
}

func TestARepeatedCallGetsANewID(t *testing.T) {
	m := scripted.Always(scripted.Call("tool", "not json"))
	a, _ := m.Generate(t.Context(), model.Request{})
	b, _ := m.Generate(t.Context(), model.Request{})
	if a.Message.Calls[0].ID == b.Message.Calls[0].ID {
		t.Error("two calls share an id")
	}
	if got := string(a.Message.Calls[0].Input); got != `"not json"` {
		t.Errorf("input = %s", got)
	}
}
