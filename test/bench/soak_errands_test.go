package bench

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"maunium.net/go/mautrix"

	"github.com/ganglion-rt/ganglion/internal/homeserver"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// An errand is traffic that runs beside the soak's messages. It is made before the host starts, is run once a second,
// and then checks itself.
type errand struct {
	run   func()
	check func() (summary string)
}

// approvals has a call wait, on a server that is not killed, and approves it in the chat.
func approvals(t *testing.T, h *harness.Host) errand {
	bank, paid, asked := h.AddServer("bank"), new(sync.Map), 0
	var runs atomic.Int64
	h.Set("people.admins", []string{"bank/u1"})
	h.Set("agents.assistant.approve_tools", []string{"bank--pay"})
	bank.Tool("pay", func(arguments gjson.Result) string {
		if _, twice := paid.Swap(arguments.Get("to").Str, true); twice {
			t.Errorf("%s ran twice", arguments)
		}
		return fmt.Sprintf("receipt %d.", runs.Add(1))
	})
	h.Model.Script(func(r harness.Request) harness.Answer {
		if heard := r.Heard(); len(heard) == 1 && strings.HasPrefix(heard[0], "pay ") && r.Get("tools").Exists() {
			return harness.Answer{Tool: "bank--pay", Input: harness.Object{"to": heard[0]}}
		} else if last := r.Get("messages.@reverse.0").Raw; strings.Contains(last, "receipt ") && r.Get("tools").Exists() {
			return harness.Answer{Text: regexp.MustCompile(`receipt \d+\.`).FindString(last)}
		}
		return harness.Acknowledge(r)
	})
	return errand{
		run: func() {
			asked++
			order := fmt.Sprintf("pay %d.", asked)
			bank.Ready(1)
			bank.Say("dm1", order)
			bank.Reply("dm1", order)
			posts := bank.Replies("dm1")
			request := posts[slices.IndexFunc(posts, func(post string) bool { return strings.Contains(post, order) })]
			bank.Say("dm1", regexp.MustCompile(`approve \w+`).FindString(request))
			bank.Reply("dm1", fmt.Sprintf("receipt %d.", asked))
		},
		check: func() string { return fmt.Sprint(runs.Load(), " of ", asked, " approved calls ran") },
	}
}

func schedules(t *testing.T, h *harness.Host) errand {
	clock := h.AddServer("clock")
	h.Set("schedules.tick", harness.Object{"cron": "@every 5s", "channel": "clock/dm1", "text": "tick"})
	began := time.Now()
	return errand{run: func() {}, check: func() string {
		fired, due := strings.Count(strings.Join(clock.Replies("dm1"), " "), "tick"), int(time.Since(began)/(5*time.Second))
		if fired > due || fired < due*9/10-2 { // a busy machine merges a few
			t.Errorf("the schedule fired %d times, and was due %d times", fired, due)
		}
		return fmt.Sprint("a schedule fired ", fired, " of ", due, " times")
	}}
}

// matrix talks to the built-in server on a real homeserver, and has the host restart that server now and then.
func matrix(t *testing.T, h *harness.Host) errand {
	address := homeserver.Start(t)
	person, bot := homeserver.Register(t, address, "person"), homeserver.Register(t, address, "bot")
	h.Set("servers.matrix", harness.Object{"builtin": "matrix", "env": harness.Object{"MATRIX_URL": address, "MATRIX_TOKEN": bot.AccessToken}})
	room, said := homeserver.Invite(t, person, bot.UserID, ""), 0
	awaitAnswer := func(text string) {
		harness.Await(t, "an answer to "+text, func() bool {
			time.Sleep(50 * time.Millisecond)
			page, err := person.Messages(t.Context(), room, "", "", mautrix.DirectionBackward, nil, 5)
			must(t, err)
			for _, e := range page.Chunk {
				if e.Sender == bot.UserID && strings.Contains(string(e.Content.VeryRaw), text) {
					return true
				}
			}
			return false
		})
	}
	return errand{
		run: func() {
			if said == 0 {
				harness.Await(t, "the bot to join", func() bool { return h.JSON("servers", "matrix").Get("0.channels").Int() > 0 })
			} else if said%10 == 0 {
				h.Do("reconnect", "matrix")
			}
			said++
			_, err := person.SendText(t.Context(), room, fmt.Sprintf("word %d.", said))
			must(t, err)
			awaitAnswer(fmt.Sprintf("word %d.", said))
		},
		check: func() string {
			if stored := h.JSON("history", "--limit", "0", "matrix/"+room.String()).Get(`#(kind=="message")#|#`).Int(); int(stored) != said {
				t.Errorf("%d of %d messages from Matrix are in the history", stored, said)
			}
			return fmt.Sprint(said, " messages on Matrix were answered")
		},
	}
}
