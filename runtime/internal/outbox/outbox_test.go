package outbox_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/outbox"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// loggingIn is a server that is connected, and takes no post until it is ready.
type loggingIn struct {
	ready  time.Time
	posted chan time.Time
}

func (s loggingIn) OpenChannel(context.Context, string, string) error { return nil }

func (s loggingIn) PostLimit(context.Context, string, string) int { return 0 }

func (s loggingIn) Publish(context.Context, string, mcpl.Post) error {
	if time.Now().Before(s.ready) {
		return mcpl.ErrDown
	}
	s.posted <- time.Now()
	return nil
}

func TestRepliesGoSoonAfterAServerHasLoggedIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := store.Open(t.Context(), t.TempDir(), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		place := modules.Place{Channel: modules.Channel{Server: "chat", ID: "dm"}}
		if err := s.Turns.Aside(t.Context(), "helper", nil, []conversation.Post{{Place: place, Text: "hello"}}); err != nil {
			t.Fatal(err)
		}
		server := loggingIn{ready: time.Now().Add(700 * time.Millisecond), posted: make(chan time.Time, 1)}
		o := outbox.New(s.Outbox, server, zap.NewNop(), nil)
		defer o.Close()
		if err := o.Start(t.Context()); err != nil {
			t.Fatal(err)
		}
		if late := (<-server.posted).Sub(server.ready); late > time.Second {
			t.Fatalf("the reply went %v after the server was ready", late)
		}
	})
}
