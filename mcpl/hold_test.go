package mcpl

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// holding returns a fake whose policy exchange is under way.
func (r *rig) holding(id string) *fake {
	f := r.fake(id)
	f.ignore("featureSets/update")
	return f.launch()
}

func (f *fake) accept() { f.reply("featureSets/update", result(`{"accepted":true}`)) }

func TestDataWaitsForThePolicyExchangeInOrderWithRegistrations(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.holding("chat")
		ids := []string{
			f.ask("push/event", push("first")),
			f.ask("channels/register", channelList("general")),
			f.ask("channels/incoming", incoming(message("general", "second"))),
		}
		has(t, f.call("ping", "{}"), "result", "{}") // control traffic flows
		pass(10 * time.Second)
		for _, id := range ids {
			has(t, f.answer(id), "id", "")
		}
		list(t, r.host.texts())

		f.accept()
		for _, id := range ids {
			accepted(t, f.answer(id))
		}
		list(t, r.host.texts(), "first", "second")
	})
}

func TestHeldDataIsAuthorisedWhenReleased(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.holding("chat")
		id := f.ask("push/event", push("early"))
		f.Deny = []string{"pushEvents"}
		f.update()
		f.accept()
		has(t, f.answer(id), "error.code", "-32002")
		list(t, r.host.texts())
	})
}

func TestConnectedIsReportedBeforeHeldDataIsAdmitted(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.host.changed = func(c Change) {
			if time.Sleep(time.Second); c.Kind == ChangeConnected {
				list(t, r.host.texts())
			}
		}
		f := r.holding("chat")
		f.ask("push/event", push("early"))
		f.accept()
		pass(2 * time.Second)
		list(t, r.host.texts(), "early")
	})
}

func TestHoldIsBounded(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.holding("chat")
		var ids []string
		for range 5 {
			ids = append(ids, f.ask("push/event", push("big", `"padding":"`+strings.Repeat("x", inboxRoom/4)+`"`)))
		}
		retryable(t, f.answer(ids[4]))
		f.accept()
		for _, id := range ids[:4] {
			accepted(t, f.answer(id))
		}
	})
}

func TestRegistrationIsAnsweredForAServerThatWaitsForItBeforeReadingThePolicy(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.holding("chat")
		id := f.ask("channels/register", channelList("general"))
		pass(registrationGrace)
		accepted(t, f.answer(id))
	})
}

func TestSilenceLeavesAServerItsTools(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.holding("chat")
		id := f.ask("push/event", push("early"))
		pass(longestPolicyWait)
		has(t, f.answer(id), "error.code", "-32002")
		list(t, f.status().Grant, "tools")
		same(t, f.status().Receipt, "unanswered")
		list(t, r.toolNames(), "chat--look", "chat--touch")
	})
}

func TestMCPOnlyFallbackLeavesAServerItsTools(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.on("featureSets/update", result(`{"accepted":false,"fallback":"mcp-only","missingCapabilities":["inferenceRequest"]}`))
		has(t, f.connect().call("push/event", push("hello")), "error.code", "-32002")
		list(t, f.status().Grant, "tools")
		contains(t, f.warnings(), "inferenceRequest")
		_, err := r.CallTool(r.ctx, "chat", ToolCall{Name: "look"})
		must(t, err)
		same(t, len(f.got("featureSets/update")), 1)
	})
}

func TestConnectionClosedForGoodLetsOutNothingItHeld(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.host.stall("chat")
		for _, f := range []*fake{r.holding("held"), r.fake("chat").connect()} {
			f.ask("push/event", push("first"))
			id := f.ask("push/event", push("second"))
			f.notify("push/event", push("third"))
			must(t, r.Disconnect(r.ctx, f.ID))
			retryable(t, f.answer(id))
		}
		pass(time.Minute)
		list(t, r.host.texts())
	})
}

func TestWhatArrivedBeforeADropIsStoredThoughNoReconnectionFollows(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		release := r.host.stall("chat")
		f := r.fake("chat")
		f.NoReconnect = true
		f.connect().ask("push/event", push("first"))
		f.notify("push/event", push("second"))
		f.hangUp()
		release()
		list(t, r.host.texts(), "first", "second")
	})
}

func TestStopLetsOutNothingFromAConnectionThatIsBeingClosed(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		closing, other := r.holding("closing"), r.holding("other")
		closing.ask("push/event", push("request"))
		closing.notify("push/event", push("notification"))
		id := other.ask("push/event", push("other"))
		closing.set(func() { closing.stuckCloses = 1 })
		says(t, r.Disconnect(r.ctx, "closing"), "will not end")

		r.StopIntake()
		synctest.Wait()
		retryable(t, other.answer(id))
		closing.accept()
		other.accept()
		list(t, r.host.texts())
	})
}

func TestWhatArrivedBeforeADropIsStoredButAnsweredOnNoOtherTransport(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		release := r.host.stall("chat")
		f := r.fake("chat").connect()
		id := f.ask("push/event", push("request"))
		f.notify("push/event", push("notification"))
		f.hangUp()
		release()
		pass(2 * time.Second)
		list(t, r.host.texts(), "request", "notification")
		same(t, f.starts(), 2)
		has(t, f.answer(id), "id", "")
	})
}

func TestAcknowledgementWaitsForTheHandler(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		release := r.host.stall("chat")
		f := r.fake("chat").connect()
		id := f.ask("push/event", push("hello"))
		pass(time.Minute)
		has(t, f.answer(id), "id", "")
		release()
		accepted(t, f.answer(id))
	})
}

func TestHandlerThatFailsMakesTheRequestRetryable(t *testing.T) {
	for name, admit := range map[string]func(context.Context, string, []Event) ([]Receipt, error){
		"error":       func(context.Context, string, []Event) ([]Receipt, error) { return nil, errors.New("disk full") },
		"no receipts": func(context.Context, string, []Event) ([]Receipt, error) { return []Receipt{}, nil },
	} {
		t.Run(name, func(t *testing.T) {
			bubble(t, func(t *testing.T, r *rig) {
				r.host.admit = admit
				answer := r.fake("chat").connect().register("general").call("channels/incoming", incoming(message("general", "hello")))
				retryable(t, answer)
				lacks(t, answer.Raw, "disk")
			})
		})
	}
}

func TestRequestsThatWaitShareOneAdmission(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		var sizes []int
		r.host.admit = func(_ context.Context, _ string, events []Event) ([]Receipt, error) {
			sizes = append(sizes, len(events))
			return nil, nil
		}
		f := r.holding("chat")
		var want []string
		for i := range 50 {
			want = append(want, fmt.Sprint(i))
			f.request("push/event", push(want[i]))
		}
		f.accept()
		list(t, r.host.texts(), want...)
		same(t, sizes, []int{50})
	})
}
