package test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/inspect"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// A person writes on one channel, a message at a time, and sends again what was not acknowledged.
type person struct {
	channel string
	next    func(n int) (text string) // "" when there is nothing to say yet
	sent    []string                  // their ids; the last may have no acknowledgement
	unacked string
}

func (p *person) write(server *harness.Server) error {
	if p.unacked == "" {
		if p.unacked = p.next(len(p.sent)); p.unacked == "" {
			return nil
		}
		p.sent = append(p.sent, fmt.Sprint(p.channel, "-", len(p.sent)))
	}
	err := server.Deliver(harness.Message(p.channel, p.sent[len(p.sent)-1], p.unacked))
	if err == nil {
		p.unacked = ""
	}
	return err
}

// A till is the tool that needs approval, and the admin who approves even amounts and denies odd ones.
type till struct {
	mu       sync.Mutex
	read     int // requests
	approved map[string]bool
	paid     []string
	faults   []string
}

var approvalRequest = regexp.MustCompile(`(?s)"amount": (\d*(\d))\n.*approve (\w+)`)

func (l *till) verdict(posts []string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; l.read < len(posts); l.read++ {
		if found := approvalRequest.FindStringSubmatch(posts[l.read]); found != nil {
			l.read++
			if l.approved[found[1]] = found[2][0]%2 == 0; l.approved[found[1]] {
				return "approve " + found[3]
			}
			return "deny " + found[3]
		}
	}
	return ""
}

func (l *till) pay(arguments gjson.Result) string {
	l.mu.Lock()
	amount := arguments.Get("amount").Raw
	if !l.approved[amount] || slices.Contains(l.paid, amount) {
		l.faults = append(l.faults, amount)
	}
	l.paid = append(l.paid, amount)
	l.mu.Unlock()
	time.Sleep(rand.N(10 * time.Millisecond))
	return "paid"
}

func controlledModel(amounts *atomic.Int64) func(harness.Request) harness.Answer {
	return func(r harness.Request) harness.Answer {
		time.Sleep(rand.N(20 * time.Millisecond))
		switch heard := r.Heard(); {
		case slices.ContainsFunc(heard, func(text string) bool { return strings.HasPrefix(text, "pay ") }):
			return harness.Answer{Tool: "chat--pay", Input: object{"amount": amounts.Add(1)}}
		case len(r.Results()) == 0 && slices.ContainsFunc(heard, func(text string) bool { return strings.HasPrefix(text, "@hand ") }):
			return harness.Answer{Tool: "handover", Input: object{"agent": r.Get(`tools.#(name="handover").input_schema.properties.agent.enum.0`).Str, "note": "yours"}}
		}
		return harness.Answer{Text: "noted"}
	}
}

func TestApprovalsSteeringUndoAndHandoverSurviveSIGKILL(t *testing.T) {
	h, l := newHost(t), &till{approved: map[string]bool{}}
	h.Set("default_agent", "assistant")
	h.Set("people.admins", []string{"chat/u1"})
	h.Set("policy.config.commands", "!")
	h.Set("models.main.context_tokens", 16_000)
	h.Set("models.main.max_tokens", 2000)
	h.Set("agents.assistant", object{"handover": []string{"other"}, "approve_tools": []string{"chat--pay"}, "approval_channel": "chat/random"})
	h.Set("agents.other", object{"handover": []string{"assistant"}, "disabled_tools": []string{"chat--pay"}})
	h.Chat.Tool("pay", l.pay)
	h.Model.Script(controlledModel(new(atomic.Int64)))
	everyThird := func(third, other string) func(int) string {
		return func(n int) string { return strings.Replace([]string{other, other, third}[n%3], "N", fmt.Sprint(n), 1) }
	}
	people := []*person{
		{channel: "dm1", next: everyThird("pay N", "pay N")}, {channel: "dm2", next: everyThird("!undo", "word N")},
		{channel: "general", next: everyThird("@hand N", "@word N")}, {channel: "random", next: func(int) string { return l.verdict(h.Chat.Replies("random")) }},
	}
	for range *crashRounds {
		killAmidPeople(t, h, people)
	}

	h.Start()
	harness.Await(t, "all work to end", func() bool {
		for _, p := range people {
			if p.unacked != "" || p.channel == "random" {
				harness.Must(t, p.write(h.Chat))
			}
		}
		return h.JSON("status").Get("[parked,backlog,unsent,turns,approvals]").Raw == "[0,0,0,0,0]"
	})
	for _, p := range people[:3] {
		harness.Await(t, "the last message's end", func() bool {
			harness.Must(t, people[3].write(h.Chat))
			return !slices.Contains([]string{"pending", "awaiting"}, h.JSON("explain", p.sent[len(p.sent)-1]).Get("0.outcome").Str)
		})
	}
	h.Stop()
	records, err := inspect.Open(h.Dir + "/data")
	harness.Must(t, err)
	defer records.Close()
	var seen tally
	for _, p := range people[:3] {
		seen.check(t, records, p)
	}
	equal(t, l.faults, []string(nil))
	if len(l.paid) < seen.ran || len(l.paid) > seen.ran+seen.unknown || min(seen.ran, seen.undone, seen.handovers) == 0 {
		t.Errorf("%d calls reached the server", len(l.paid))
	}
	t.Logf("%d kills: %+v", *crashRounds, seen)
}

func killAmidPeople(t *testing.T, h *harness.Host, people []*person) {
	var load sync.WaitGroup
	var killed, acked atomic.Bool
	defer load.Wait()
	defer killed.Store(true)
	h.Launch()
	for _, p := range people {
		load.Go(func() {
			for !killed.Load() {
				if err := p.write(h.Chat); err == nil && p.channel != "random" {
					acked.Store(true)
					time.Sleep(rand.N(120 * time.Millisecond))
				} else if err != nil && !errors.Is(err, harness.ErrGone) {
					t.Error(err)
					return
				}
				time.Sleep(5 * time.Millisecond)
			}
		})
	}
	harness.Await(t, "an acknowledgement", func() bool { return acked.Load() || h.Process.Ended() })
	time.Sleep(rand.N(500 * time.Millisecond))
	if h.Process.Ended() {
		t.Fatal("the host ended by itself")
	}
	h.Kill()
}

// A tally counts what the stories tell of.
type tally struct{ messages, ran, unknown, denied, undone, handovers int }

// check expects each of a person's messages once in the present branches, or else undone after a turn had read it.
func (n *tally) check(t *testing.T, records record.Reader, p *person) {
	ctx := context.Background()
	present := presentTexts(t, records, p.channel)
	told := map[string]bool{}
	for _, id := range p.sent {
		stories, err := records.Explain(ctx, id)
		harness.Must(t, err)
		s := stories[0]
		if s.Text == "!undo" {
			continue
		}
		n.messages, n.undone = n.messages+1, n.undone+len(s.Moves)
		if len(s.Deliveries) == 0 || s.Deliveries[0].State != record.DeliveryRead || present[s.Text]+len(s.Moves) != 1 {
			t.Errorf("%s is %d times in the present history: %+v", id, present[s.Text], s)
		} else if s.Deliveries[0].Handover != nil {
			n.handovers++
		}
		for _, a := range s.Approvals {
			if !told[a.ID] {
				n.count(a)
			}
			told[a.ID] = true
		}
	}
}

func (n *tally) count(a record.Approval) {
	switch {
	case a.State == record.ApprovalDenied:
		n.denied++
	case a.Outcome == "ok":
		n.ran++
	default:
		n.unknown++
	}
}

// presentTexts counts the messages in the present branches of a channel's conversations.
func presentTexts(t *testing.T, records record.Reader, channel string) map[string]int {
	ctx, counts := context.Background(), map[string]int{}
	conversations, err := records.Conversations(ctx, record.ConversationFilter{Channel: channel, Stopped: true, Page: record.Page{Limit: 1000}})
	harness.Must(t, err)
	for _, c := range conversations {
		for page := (record.Page{Limit: 1000}); ; {
			entries, err := records.History(ctx, c.ID, page)
			harness.Must(t, err)
			if len(entries) == 0 {
				break
			}
			for _, e := range entries {
				counts[e.Text]++
			}
			page.Before = entries[0].ID
		}
	}
	return counts
}
