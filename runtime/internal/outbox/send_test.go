package outbox_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/outbox"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

// A platform shows the posts that its answer lets through.
type platform struct {
	limit  int
	answer func(ctx context.Context, try int, text string) error

	mu    sync.Mutex
	ids   []string // of every try
	shown []string
}

func (p *platform) OpenChannel(context.Context, string, string) error { return nil }
func (p *platform) PostLimit(context.Context, string, string) int     { return p.limit }

func (p *platform) Publish(ctx context.Context, _ string, post mcpl.Post) error {
	text := content.JoinText(post.Content)
	p.mu.Lock()
	p.ids = append(p.ids, post.ID)
	try := len(p.ids)
	p.mu.Unlock()
	if err := p.answer(ctx, try, text); err != nil {
		return err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.shown = append(p.shown, text)
	return nil
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run is one life of a host, which stores some replies and sends for an hour.
func (p *platform) run(t *testing.T, dir string, replies ...string) {
	s, err := store.Open(t.Context(), dir, nil)
	must(t, err)
	defer s.Close()
	for _, text := range replies {
		place := modules.Place{Channel: modules.Channel{Server: "chat", ID: "dm"}}
		must(t, s.Turns.Aside(t.Context(), "helper", nil, []conversation.Post{{Place: place, Text: text}}))
	}
	o := outbox.New(s.Outbox, p, zap.NewNop(), nil)
	defer o.Close()
	must(t, o.Start(t.Context()))
	time.Sleep(time.Hour)
}

func longReply() string {
	var lines []string
	for i := range 300 {
		lines = append(lines, fmt.Sprintf("Line %d of a long answer.", i))
	}
	return strings.Join(lines, "\n")
}

func TestLongReplyIsSplitHoweverItIsRefused(t *testing.T) {
	for name, refusal := range map[string]error{
		"too long": &mcpl.TooLongError{Limit: 1900}, "unexplained": mcpl.ErrRefused, "fault": mcpl.ErrServerFault,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := &platform{answer: func(_ context.Context, _ int, text string) error {
					if len(text) > 2000 {
						return refusal
					}
					return nil
				}}
				p.run(t, t.TempDir(), longReply(), "next")
				if strings.Join(p.shown, "\n") != longReply()+"\nnext" {
					t.Fatalf("the channel shows %q", p.shown)
				}
			})
		})
	}
}

func TestRestartResumesAtTheUnconfirmedPartWithItsID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, dir := &platform{limit: 2000}, t.TempDir()
		p.answer = func(ctx context.Context, try int, _ string) error {
			if try == 3 {
				<-ctx.Done()
			}
			return ctx.Err()
		}
		p.run(t, dir, longReply())
		p.limit = 1000 // the part that is sent again stays as it was
		p.run(t, dir)
		if strings.Join(p.shown, "\n") != longReply() {
			t.Fatalf("the channel shows %q", p.shown)
		}
		if distinct := slices.Compact(slices.Sorted(slices.Values(p.ids))); p.ids[2] != p.ids[3] || len(distinct) != len(p.ids)-1 {
			t.Fatalf("the ids are %q", p.ids)
		}
	})
}

func TestUnconfirmedReplyIsNotSentAgainAndHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &platform{answer: func(_ context.Context, _ int, text string) error {
			if text == "first" {
				return errors.Join(mcpl.ErrUnconfirmed, context.DeadlineExceeded)
			}
			return nil
		}}
		p.run(t, t.TempDir(), "first", "second")
		if len(p.ids) != 2 || !slices.Equal(p.shown, []string{"second"}) {
			t.Fatalf("%d tries showed %q", len(p.ids), p.shown)
		}
	})
}

func BenchmarkRepliesOnManyChannels(b *testing.B) {
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			s, err := store.Open(b.Context(), b.TempDir(), nil)
			must(b, err)
			defer s.Close()
			posts := make([]conversation.Post, n)
			for i := range posts {
				posts[i] = conversation.Post{Place: modules.Place{Channel: modules.Channel{Server: "chat", ID: fmt.Sprint(i)}}, Text: "hello"}
			}
			for b.Loop() {
				must(b, s.Turns.Aside(b.Context(), "helper", nil, posts))
				var sent sync.WaitGroup
				sent.Add(n)
				o := outbox.New(s.Outbox, &platform{answer: func(context.Context, int, string) error { sent.Done(); return nil }}, zap.NewNop(), nil)
				must(b, o.Start(b.Context()))
				sent.Wait()
				o.Close()
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*n), "µs/reply")
		})
	}
}

func TestAReplyOutlastsAnOutageOfHalfAnHourButNotOneWithoutEnd(t *testing.T) {
	for outage, want := range map[time.Duration]string{30 * time.Minute: "first next", 24 * time.Hour: "next"} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			p := &platform{answer: func(_ context.Context, _ int, text string) error {
				if text == "first" && time.Since(began) < outage {
					return mcpl.ErrTryLater
				}
				return nil
			}}
			p.run(t, t.TempDir(), "first", "next")
			if got := strings.Join(p.shown, " "); got != want {
				t.Errorf("after an outage of %s the channel shows %q", outage, got)
			}
		})
	}
}
