package bus

import (
	"testing"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/runtime/trace"
)

func TestWatcherIsAskedOnlyAboutItsPlaceUntilItWidens(t *testing.T) {
	b, asked := New(zap.NewNop()), 0
	s := b.Watch(Place{"chat", "a"}, 8, func(*trace.Event) bool { asked++; return true })
	emit := func(want int, e trace.Event) {
		t.Helper()
		if b.Emit(&e); asked != want || len(s.Events()) != want {
			t.Fatalf("after %s on %q it was asked %d times and has %d events; want %d", e.Kind, e.Channel, asked, len(s.Events()), want)
		}
	}
	emit(0, trace.Event{Kind: trace.Routed, Server: "chat", Channel: "b"})
	emit(0, trace.Event{Kind: trace.Routed})
	emit(1, trace.Event{Kind: trace.Routed, Server: "chat", Channel: "a"})
	emit(2, trace.Event{Kind: trace.Forgotten, Server: "chat", Channel: "b"})
	emit(3, trace.Event{Kind: trace.StateChanged})
	if !s.Widen() || s.Widen() {
		t.Error("it did not widen just once")
	}
	emit(4, trace.Event{Kind: trace.Routed, Server: "chat", Channel: "b"})
	emit(5, trace.Event{Kind: trace.Routed, Server: "chat", Channel: "a"})
	if s.Close(); len(b.subscribers) != 0 {
		t.Error("a closed watcher is kept")
	}
}

func TestClosedBusEndsItsWatchers(t *testing.T) {
	b := New(zap.NewNop())
	s := b.Watch(Place{"chat", "a"}, 1, func(*trace.Event) bool { return true })
	b.Close()
	if _, open := <-s.Events(); open || s.Widen() {
		t.Error("the watcher goes on")
	}
	s.Close()
}
