package mcpl

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const refuseAndClose = `{"accepted":false,"fallback":"close","reason":"it needs more"}`

func TestConnectReturnsWithTheToolsKnown(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		must(t, r.Connect(r.ctx, f.Server))
		list(t, r.toolNames(), "chat--look", "chat--touch")
		same(t, f.status().State, StateConnected)
		is(t, r.Connect(r.ctx, f.Server), ErrExists)
		same(t, f.starts(), 1)
	})
}

func TestDownServerClosedForGoodFreesItsID(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.down, f.ReconnectMin, f.ReconnectMax = true, time.Hour, time.Hour
		same(t, f.launch().status().State, StateRetrying)

		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		must(t, r.Disconnect(ctx, "chat"))
		same(t, r.Has("chat"), false)
		same(t, r.host.story("chat"), "dropped closed")

		f.down = false
		same(t, f.connect().status().State, StateConnected)
	})
}

func TestOneDropIsReportedOnce(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		again, once := r.fake("again").connect(), r.fake("once")
		once.NoReconnect = true
		once.connect().hangUp()
		again.hangUp()
		pass(2 * time.Second)
		same(t, r.host.story("again"), "connected dropped connected")
		same(t, r.host.story("once"), "connected closed")
		same(t, r.Has("once"), false)
	})
}

func TestFailedPolicyExchangeClosesOnlyThatServer(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		other, f := r.fake("other").connect(), r.fake("chat")
		f.ignore("featureSets/update")
		connecting := meanwhile(func() error { return r.Connect(r.ctx, f.Server) })
		f.ask("push/event", push("held"))
		accepted(t, other.call("push/event", push("during")))

		f.reply("featureSets/update", failure(-32603))
		if len(connecting) == 0 {
			t.Fatal("Connect is still waiting")
		}
		says(t, <-connecting, "connect server chat: policy exchange")
		pass(time.Hour)
		same(t, r.Has("chat"), false)
		same(t, f.starts(), 1)
		same(t, f.link().isClosed(), true)

		accepted(t, other.call("push/event", push("after")))
		list(t, r.host.texts(), "during", "after")
		same(t, r.host.story("other"), "connected")
		f.on("featureSets/update", result(`{"accepted":true}`))
		f.connect()
	})
}

func TestFailedPolicyExchangeOfALaunchIsRetried(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.on("featureSets/update", failure(-32603))
		same(t, f.launch().status().State, StateRetrying)
		f.on("featureSets/update", result(`{"accepted":true}`))
		pass(2 * time.Second)
		same(t, f.status().State, StateConnected)
	})
}

func TestConnectThatIsGivenUpLeavesNothing(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.ignore("initialize")
		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		is(t, r.Connect(ctx, f.Server), context.DeadlineExceeded)
		same(t, r.Has("chat"), false)
		same(t, f.link().isClosed(), true)
		same(t, len(f.got("notifications/cancelled")), 0)
	})
}

func TestFailedCloseIsLoggedAndKeepsTheEntry(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.stuckCloses = 100
		f.ignore("featureSets/update")
		connecting := meanwhile(func() error { return r.Connect(r.ctx, f.Server) })
		f.ask("push/event", push("held"))
		f.reply("featureSets/update", failure(-32603))

		says(t, <-connecting, "policy exchange") // and not the close's own error
		if r.logs.FilterMessage("could not close the server").Len() == 0 {
			t.Error("the failed close was not logged")
		}
		contains(t, f.status().LastError, "will not end")
		is(t, r.Connect(r.ctx, f.Server), ErrExists)
		says(t, r.Disconnect(r.ctx, "chat"), "will not end")

		f.set(func() { f.stuckCloses = 0 })
		must(t, r.Disconnect(r.ctx, "chat"))
		same(t, r.Has("chat"), false)
		list(t, r.host.texts())
	})
}

func TestReplacementWaitsForACloseThatFails(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.set(func() { f.stuckCloses = 1 })
		says(t, r.Reconnect(r.ctx, "chat"), "will not end")
		same(t, f.starts(), 1)
		pass(time.Minute)
		same(t, f.status().State, StateConnected)
		same(t, f.overlapped, false)
	})
}

func TestCloseLeavesAnEntryHeldByANewerConnection(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		var once sync.Once
		r.host.changed = func(c Change) {
			if c.Kind == ChangeClosed { // the old entry has yet to finish leaving
				once.Do(func() { must(t, r.Launch(f.Server)) })
			}
		}
		f.connect()
		must(t, r.Disconnect(r.ctx, "chat"))
		synctest.Wait()
		if !r.Has("chat") {
			t.Fatal("the old connection's close dropped the new one's entry")
		}
		same(t, f.status().State, StateConnected)
		same(t, r.host.story("chat"), "connected closed connected")
	})
}

func TestCloseFallbackAtFirstClosesForGood(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.ignore("featureSets/update")
		f.launch().ask("push/event", push("held"))
		f.reply("featureSets/update", result(refuseAndClose))
		pass(time.Minute)
		same(t, r.Has("chat"), false)
		same(t, f.starts(), 1)
		same(t, r.host.story("chat"), "closed")
		says(t, r.host.changesOf("chat")[0].Err, "it needs more")
		list(t, r.host.texts())
	})
}

func TestCloseFallbackAfterAManifestChangeClosesForGood(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.on("featureSets/update", result(refuseAndClose))
		f.revise(`{"version":"0.5"}`)
		pass(time.Minute)
		same(t, r.Has("chat"), false)
		same(t, f.starts(), 1)
	})
}

func TestCloseFallbackFromAServerThatDropsAtOnceClosesForGood(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.ignore("featureSets/update")
		id := f.launch().last("featureSets/update").Get("id").Raw
		f.link().send(`{"jsonrpc":"2.0","id":` + id + `,"result":` + refuseAndClose + `}`)
		f.hangUp()
		pass(time.Minute)
		same(t, r.Has("chat"), false)
	})
}

func TestBackoffDoublesWithJitterAndResetsOnlyAfterStayingUp(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.ReconnectMax = 8 * time.Second
		connected := make(chan struct{}, 1)
		r.host.changed = func(c Change) {
			if c.Kind == ChangeConnected {
				connected <- struct{}{}
			}
		}
		f.launch()
		<-connected
		outage := func(uptime time.Duration) time.Duration {
			pass(uptime)
			dropped := time.Now()
			f.link().hangUp()
			<-connected
			return time.Since(dropped)
		}
		waits := map[time.Duration]bool{}
		for _, seconds := range []time.Duration{1, 2, 4, 8, 8, 8} {
			want, got := seconds*time.Second, outage(9*time.Second)
			if waits[got] = true; got < max(time.Second, want*3/4) || got > min(8*time.Second, want*5/4) {
				t.Errorf("waited %s, want about %s", got, want)
			}
		}
		same(t, len(waits), 6)
		if got := outage(10 * time.Second); got > 1250*time.Millisecond {
			t.Errorf("waited %s after a steady connection", got)
		}
	})
}

func TestUpdateReplacesOnlyForLaunchSettings(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Server)
		want   UpdateResult
	}{
		"nothing":     {func(s *Server) { s.Args, s.Env = []string{}, map[string]string{} }, UpdateKept},
		"a default":   {func(s *Server) { s.RequestTimeout = time.Minute }, UpdateKept},
		"timeout":     {func(s *Server) { s.RequestTimeout = time.Second }, UpdateAdjusted},
		"grant":       {func(s *Server) { s.Deny = []string{"channels"} }, UpdateAdjusted},
		"tool filter": {func(s *Server) { s.DisabledTools = []string{"touch"} }, UpdateAdjusted},
		"command":     {func(s *Server) { s.Command = "other" }, UpdateReplaced},
		"arguments":   {func(s *Server) { s.Args = []string{"-v"} }, UpdateReplaced},
		"environment": {func(s *Server) { s.Env = map[string]string{"A": "b"} }, UpdateReplaced},
		"directory":   {func(s *Server) { s.Dir = "elsewhere" }, UpdateReplaced},
		"url":         {func(s *Server) { s.Command, s.URL = "", "ws://127.0.0.1/" }, UpdateReplaced},
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				f := r.fake("chat").connect()
				c.change(&f.Server)
				same(t, f.update(), c.want)
				same(t, f.update(), UpdateKept)
				same(t, f.starts() == 2, c.want == UpdateReplaced)
				same(t, f.overlapped, false)
				same(t, f.status().State, StateConnected)
			})
		})
	}
}

func TestUpdateOfADownServerLaunchesItAtOnce(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.down = true
		f.launch().set(func() { f.down = false })
		f.Command = "mended"
		same(t, f.update(), UpdateReplaced)
		same(t, f.status().State, StateConnected)
	})
}

func TestReconnectWorksWithoutAutomaticReconnection(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.NoReconnect = true
		f.connect()
		must(t, r.Reconnect(r.ctx, "chat"))
		same(t, f.starts(), 2)
		synctest.Wait()
		same(t, f.status().State, StateConnected)
		is(t, r.Reconnect(r.ctx, "nobody"), ErrUnknownServer)
	})
}

func TestRecycleReturnsOnceTheTransportIsClosed(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		again, once := r.fake("again").connect(), r.fake("once")
		once.NoReconnect = true
		once.connect()
		cause := errors.New("the books do not balance")
		for _, f := range []*fake{again, once} {
			must(t, r.Recycle(r.ctx, f.ID, cause))
			same(t, f.link().isClosed(), true)
			is(t, r.host.changesOf(f.ID)[1].Err, cause)
		}
		same(t, r.Has("once"), false)
		pass(2 * time.Second)
		same(t, again.status().State, StateConnected)
	})
}

func TestNothingIsLaunchedDuringAStop(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f, up := r.fake("chat").connect(), r.fake("up").connect()
		r.StopIntake()
		is(t, r.Launch(r.fake("late").Server), ErrClosed)
		is(t, r.Reconnect(r.ctx, "chat"), ErrClosed)
		is(t, r.Recycle(r.ctx, "chat", nil), ErrClosed)
		f.hangUp()
		pass(time.Hour)
		same(t, f.starts(), 1)
		retryable(t, up.call("push/event", push("late")))
		must(t, r.post("up", Post{Channel: "general"})) // the last replies can still go out
	})
}

func TestCloseNamesWhatIsLeftAndCanBeRepeated(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		release := make(chan struct{})
		r.host.admit = func(context.Context, string, []Event) ([]Receipt, error) { <-release; return nil, nil }
		r.fake("quick").connect()
		r.fake("slow").connect().ask("push/event", push("stuck"))
		ctx, cancel := context.WithTimeout(r.ctx, time.Second)
		defer cancel()
		same(t, r.Close(ctx).Error(), "close server slow: context deadline exceeded")
		close(release)
		must(t, r.Close(r.ctx))
		same(t, len(r.Status()), 0)
	})
}

func TestServerThatStopsAnsweringIsReplaced(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		f.link().stopReading()
		_, err := r.CallTool(r.ctx, "chat", ToolCall{Name: "look"})
		is(t, err, context.DeadlineExceeded)
		pass(2 * time.Minute)
		same(t, r.host.story("chat"), "connected dropped connected")
		says(t, r.host.changesOf("chat")[1].Err, "stopped answering")
	})
}

func TestConcurrentCommandsLeaveOneConnectionAtMost(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat").connect()
		changed := f.Server
		changed.Args = []string{"changed"}
		var wg sync.WaitGroup
		for _, command := range []func(){
			func() { _ = r.Connect(r.ctx, f.Server) },
			func() { _ = r.Launch(f.Server) },
			func() { _ = r.Disconnect(r.ctx, "chat") },
			func() { _ = r.Reconnect(r.ctx, "chat") },
			func() { _ = r.Recycle(r.ctx, "chat", nil) },
			func() { _, _ = r.Update(r.ctx, changed) },
			func() { _, _ = r.CallTool(r.ctx, "chat", ToolCall{Name: "look"}) },
			func() { _, _ = r.Status(), r.AwaitTools(r.ctx, "chat") },
			func() { f.link().hangUp() },
		} {
			wg.Go(func() {
				for i := range 100 {
					command()
					time.Sleep(time.Duration(i%3) * time.Second)
				}
			})
		}
		wg.Wait()
		must(t, r.Close(r.ctx))
		same(t, f.overlapped, false)
		same(t, f.link().isClosed(), true)
		lacks(t, r.host.story("chat"), "connected connected")
	})
}
