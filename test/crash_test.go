package test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

var (
	crashRounds = flag.Int("crash.rounds", 20, "how often the crash test kills the host")
	crashSeed   = flag.Uint64("crash.seed", 0, "the seed of its delays and batches; 0 picks one")
)

// A sender numbers the messages of one channel. Like a real server, it sends again what was not acknowledged.
type sender struct {
	channel string
	random  *rand.Rand
	acked   int
	batch   int // the size of the one that has no answer yet, or 0
}

var numbered = regexp.MustCompile(`@\w+-\d+`)

func (s *sender) text(n int) string { return fmt.Sprintf("@%s-%d", s.channel, n) }

func (s *sender) send(server *harness.Server) error {
	if s.batch == 0 {
		s.batch = 1 + s.random.IntN(4)
	}
	var messages []object
	for n := s.acked; n < s.acked+s.batch; n++ {
		messages = append(messages, harness.Message(s.channel, s.text(n), s.text(n)))
	}
	err := server.Deliver(messages...)
	if err == nil {
		s.acked, s.batch = s.acked+s.batch, 0
	}
	return err
}

func TestNoAcknowledgedMessageIsLostDoubledOrReorderedBySIGKILL(t *testing.T) {
	h := newHost(t)
	seed := *crashSeed
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("-crash.seed=%d", seed)
	random := rand.New(rand.NewPCG(seed, 0))
	// A small context, so that kills fall inside compactions too.
	h.Set("models.main.context_tokens", 12_000)
	h.Set("models.main.max_tokens", 2000)
	h.Model.Script(func(r harness.Request) harness.Answer {
		time.Sleep(rand.N(10 * time.Millisecond))
		return harness.Acknowledge(r)
	})
	var senders []*sender
	for i, channel := range []string{"dm1", "dm2", "general", "random"} {
		senders = append(senders, &sender{channel: channel, random: rand.New(rand.NewPCG(seed, uint64(i+1)))})
	}

	for range *crashRounds {
		crashUnderLoad(t, h, senders, random)
	}

	h.Start()
	var total, repeated int
	for _, s := range senders {
		harness.Must(t, s.send(h.Chat))
	}
	for _, s := range senders {
		settled(t, h, s.text(s.acked-1), "replied")
		total, repeated = total+s.acked, repeated+checkChannel(t, h, s)
	}
	equal(t, h.JSON("status").Get("[parked,backlog,unsent]").Raw, "[0,0,0]")
	t.Logf("%d kills, %d acknowledged messages, %d unconfirmed replies sent again", *crashRounds, total, repeated)
}

// crashUnderLoad runs one life of the host. One in five is cut short while it starts and recovers.
func crashUnderLoad(t *testing.T, h *harness.Host, senders []*sender, random *rand.Rand) {
	var load sync.WaitGroup
	var killed, acked atomic.Bool
	defer load.Wait()
	defer killed.Store(true)
	h.Launch()
	for _, s := range senders {
		load.Go(func() {
			for !killed.Load() {
				if err := s.send(h.Chat); err == nil {
					acked.Store(true)
				} else if !errors.Is(err, harness.ErrGone) {
					t.Error(err)
					return
				}
				time.Sleep(rand.N(10 * time.Millisecond))
			}
		})
	}
	if random.IntN(5) > 0 {
		harness.Await(t, "an acknowledgement", func() bool { return acked.Load() || h.Process.Ended() })
	}
	time.Sleep(time.Duration(random.Int64N(int64(200 * time.Millisecond))))
	if h.Process.Ended() {
		t.Fatal("the host ended by itself")
	}
	h.Kill()
}

// checkChannel expects each message once and in order, in the history and in the replies. A reply may be repeated only
// where the host has recorded that; it returns how many were.
func checkChannel(t *testing.T, h *harness.Host, s *sender) (repeated int) {
	inOrder := func(where string, got []string) {
		for n := range max(len(got), s.acked) {
			if n >= min(len(got), s.acked) || got[n] != s.text(n) {
				t.Errorf("%s of %s has %d of %d messages, and departs at %d: %q", where, s.channel, len(got), s.acked, n,
					got[max(0, n-3):min(len(got), n+5)])
				return
			}
		}
	}
	var stored, answered []string
	for _, text := range h.JSON("history", "--limit", "0", "chat/"+s.channel).Get(`#(kind=="message")#.text`).Array() {
		stored = append(stored, text.Str)
	}
	inOrder("the history", stored)

	replies := h.Chat.Replies(s.channel)
	for i, reply := range replies {
		texts := numbered.FindAllString(reply, -1)
		if i == 0 || reply != replies[i-1] {
			answered = append(answered, texts...)
			continue
		}
		repeated++
		if story := h.JSON("explain", slices.Max(texts)); !story.Get("0.replies.0.resent").Bool() {
			t.Errorf("a reply was repeated with no record of it: %s", story)
		}
	}
	inOrder("the replies", answered)
	return repeated
}
