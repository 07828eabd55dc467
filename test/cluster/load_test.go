//go:build unix

package cluster

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// A load numbers the messages of each channel, and like a real server sends again what was not acknowledged. Channel
// random gets its messages by webhook from any node, and each turn on dm2 calls a tool.
type load struct {
	*rig
	acked    map[string]*atomic.Int64 // by channel
	webhooks atomic.Pointer[[]string] // each node's address
	finished atomic.Bool
	senders  sync.WaitGroup

	mu      sync.Mutex
	calls   map[int64]int       // how often each has run
	posts   map[string]string   // their texts, by id
	replies map[string][]string // by channel, without those that came again under the same id
	resent  int
}

var numbered = regexp.MustCompile(`@\w+-\d+`)

func text(channel string, n int64) string { return fmt.Sprintf("@%s-%d", channel, n) }

func newLoad(r *rig) *load {
	l := &load{
		rig: r, acked: map[string]*atomic.Int64{"dm1": {}, "dm2": {}, "general": {}, "random": {}},
		calls: map[int64]int{}, posts: map[string]string{}, replies: map[string][]string{},
	}
	for _, n := range r.nodes {
		n.Set("models.main.context_tokens", 12_000) // so that faults fall inside compactions too
		n.Set("models.main.max_tokens", 2000)
		n.Set("agents.assistant.steer", false) // which would cancel most calls
		n.Set("webhook_listen", "127.0.0.1:0")
		n.Set("webhooks.feed", object{"channel": "chat/random", "token": "the-token"})
		n.Chat.Tool("pay", l.pay)
		n.Chat.Handle("channels/publish", l.publish)
	}
	var serial atomic.Int64
	r.nodes[0].Model.Script(func(req harness.Request) harness.Answer {
		time.Sleep(rand.N(20 * time.Millisecond))
		heard := numbered.FindAllString(strings.Join(req.Heard(), " "), -1)
		if len(heard) > 0 && strings.HasPrefix(heard[0], "@dm2") && req.Get("tools").Exists() {
			return harness.Answer{Tool: "chat--pay", Input: object{"amount": serial.Add(1)}}
		}
		return harness.Answer{Text: fmt.Sprint("answer ", serial.Add(1), " ", heard)}
	})
	return l
}

func (l *load) pay(arguments gjson.Result) string {
	l.mu.Lock()
	l.calls[arguments.Get("amount").Int()]++
	l.mu.Unlock()
	time.Sleep(rand.N(20 * time.Millisecond))
	return "paid"
}

func (l *load) publish(post gjson.Result) (object, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	id, channel, reply := post.Get("_meta.ganglion/postId").Str, post.Get("channelId").Str, post.Get("content.0.text").Str
	if l.posts[id] == reply {
		l.resent++
	} else {
		l.posts[id], l.replies[channel] = reply, append(l.replies[channel], reply)
	}
	return object{"delivered": true}, nil
}

func (l *load) findWebhooks() {
	var addresses []string
	for _, n := range l.nodes {
		addresses = append(addresses, n.URL("webhooks"))
	}
	l.webhooks.Store(&addresses)
}

func (l *load) start() {
	l.findWebhooks()
	ctx, cancel := context.WithCancel(context.Background())
	l.t.Cleanup(cancel)
	for channel, acked := range l.acked {
		l.senders.Go(func() {
			for last := false; !last; acked.Add(1) {
				last = l.finished.Load()
				for !l.send(ctx, channel, text(channel, acked.Load())) {
					if time.Sleep(10 * time.Millisecond); ctx.Err() != nil {
						return
					}
				}
				time.Sleep(rand.N(20 * time.Millisecond))
			}
		})
	}
}

// send tries one node. It gives up on one that is frozen, which will still read the message when it thaws.
func (l *load) send(ctx context.Context, channel, text string) (acked bool) {
	i, answer := rand.N(len(l.nodes)), make(chan bool, 1)
	go func() {
		if channel != "random" {
			message := harness.Message(channel, text, text)
			message["timestamp"] = "2026-01-01T10:00:00Z" // the nodes' servers differ in their arguments, so a retry must be the same in all else
			answer <- l.nodes[i].Chat.Deliver(message) == nil
			return
		}
		request, _ := http.NewRequestWithContext(ctx, http.MethodPost, (*l.webhooks.Load())[i]+"/feed", strings.NewReader(text))
		request.Header = http.Header{"Authorization": {"Bearer the-token"}, "Idempotency-Key": {text}}
		response, err := http.DefaultClient.Do(request)
		answer <- err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusAccepted
	}()
	select {
	case acked = <-answer:
	case <-time.After(time.Second):
	}
	return acked
}

func (l *load) awaitProgress() {
	for channel, acked := range l.acked {
		before := acked.Load()
		harness.Await(l.t, "an acknowledgement on "+channel, func() bool { return acked.Load() > before })
	}
}

func (l *load) finish() {
	l.finished.Store(true)
	done := make(chan struct{})
	go func() { l.senders.Wait(); close(done) }()
	harness.Await(l.t, "the last turns", func() bool {
		select {
		case <-done:
			return l.nodes[0].JSON("status").Get("[store,parked,backlog,turns,unsent]").Raw == `["ok",0,0,0,0]` && !slices.ContainsFunc([]string{"dm1", "dm2", "general", "random"}, l.hasUnread)
		default:
			return false
		}
	})
}

func (l *load) history(channel, kind string) (texts []string) {
	for _, text := range l.nodes[1].JSON("history", "--limit", "0", "chat/"+channel).Get(`#(kind=="` + kind + `")#.text`).Array() {
		texts = append(texts, text.Str)
	}
	return texts
}

func (l *load) hasUnread(channel string) bool {
	id := text(channel, l.acked[channel].Load()-1)
	if channel == "random" {
		id = "webhook/feed/" + id
	}
	return l.nodes[0].JSON("explain", id).Get("0.outcome").Str != "replied"
}

// check expects each message once and in order in its history, each answer once there and on its channel, and no call twice.
func (l *load) check() (summary string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var total int64
	for channel, acked := range l.acked {
		var want []string
		for n := range acked.Load() {
			want = append(want, text(channel, n))
		}
		total += acked.Load()
		l.same("the messages of "+channel, numbered.FindAllString(strings.Join(l.history(channel, "message"), " "), -1), want)
		answers := slices.DeleteFunc(l.history(channel, "assistant"), func(text string) bool { return text == "" })
		l.same("the posts of "+channel, l.replies[channel], answers)
		if channel != "dm2" {
			l.same("what was answered on "+channel, numbered.FindAllString(strings.Join(answers, " "), -1), want)
		}
	}
	for amount, runs := range l.calls {
		if runs > 1 {
			l.t.Errorf("call %d ran %d times", amount, runs)
		}
	}
	if len(l.calls) == 0 {
		l.t.Error("no tool was called")
	}
	return fmt.Sprintf("%d acknowledged messages, %d tool calls, %d posts, %d of them sent again under the same id", total, len(l.calls), len(l.posts), l.resent)
}

func (l *load) same(what string, got, want []string) {
	for n := range max(len(got), len(want)) {
		if n >= min(len(got), len(want)) || got[n] != want[n] {
			around := func(list []string) []string { return list[max(0, n-2):min(len(list), n+3)] }
			l.t.Errorf("%s are %d and not %d, and depart at %d: %q, want %q", what, len(got), len(want), n, around(got), around(want))
			return
		}
	}
}
