package runtime_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// The reply goes to the trunk's home, so the turn's end is the last event on the message's channel.
func TestWaitReadsTheOutcomeWhenNoEventFollowsATurnThatReplied(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := newFileRig(struct{ testing.TB }{t}) // a bubble allows neither Parallel nor a socket
		r.agent.Home = runtime.Channel{Server: "app", ID: "home"}
		thinking := newLatch(t)
		r.script(after(thinking, acknowledge))
		sent := r.start().send("", "news")
		var opened time.Time
		time.AfterFunc(time.Second, func() { // by now the timer has fired once, for the wake
			opened = time.Now()
			thinking.open()
		})
		equal(t, r.wait(sent, record.OutcomeReplied).Reply, "re: news")
		equal(t, time.Since(opened), 200*time.Millisecond)
	})
}
