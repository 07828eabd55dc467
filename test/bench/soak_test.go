package bench

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

var soakFor = flag.Duration("soak", 0, "how long TestSoak runs; 0 skips it")

// The CLI takes traffic on four channels, beside approvals, a schedule and a built-in server. Every second it is reloaded,
// its policy or a module is swapped, or its server is killed.
func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("it runs with -soak 15m")
	}
	h := harness.New(t)
	h.Set("metrics.listen", "127.0.0.1:0")
	h.Set("models.main.context_tokens", 12_000)
	h.Set("models.main.max_tokens", 2000)
	h.Set("modules.notes", harness.Object{"wasm": "builtin:notes", "allow": []string{"state"}})
	errands := []errand{approvals(t, h), matrix(t, h), schedules(t, h)}
	h.Start()
	url := strings.TrimSuffix(strings.TrimSuffix(h.URL("metrics"), "/"), "/metrics") + "/metrics"

	channels, acked := []string{"dm1", "dm2", "general", "random"}, make([]int, 4)
	var over atomic.Bool
	var traffic sync.WaitGroup
	for i, channel := range channels {
		traffic.Go(func() {
			for pending := false; pending && !t.Failed() || !over.Load(); time.Sleep(50 * time.Millisecond) {
				text := fmt.Sprintf("@%s-%d", channel, acked[i])
				err := h.Chat.Deliver(harness.Message(channel, text, text))
				if pending = err != nil; !pending {
					acked[i]++
				} else if !errors.Is(err, harness.ErrGone) {
					t.Error(err)
				}
			}
		})
	}

	samples, steps := map[string][]int{}, 0
	for end := time.Now().Add(*soakFor); time.Now().Before(end); steps++ {
		disturb(t, h, steps)
		for _, e := range errands {
			e.run()
		}
		time.Sleep(time.Second)
		sample(t, url, samples)
	}
	over.Store(true)
	traffic.Wait()

	for _, e := range errands {
		t.Log(e.check())
	}
	for name, values := range samples {
		early, late := quantile(values[steps/4:steps/2], 0.5), quantile(values[3*steps/4:], 0.5)
		if t.Logf("%s: median %d in the second quarter, %d in the last", name, early, late); late > early+early/10+2 {
			t.Errorf("%s grew", name)
		}
	}
	repeats := 0 // of replies that a killed server had not confirmed
	for i, channel := range channels {
		h.Chat.Reply(channel, fmt.Sprintf("@%s-%d", channel, acked[i]-1))
		replies := h.Chat.Replies(channel)
		distinct := slices.Compact(slices.Clone(replies))
		repeats += len(replies) - len(distinct)
		answered := regexp.MustCompile(`@\w+-\d+`).FindAllString(strings.Join(distinct, " "), -1)
		for n := range acked[i] {
			if len(answered) != acked[i] || answered[n] != fmt.Sprintf("@%s-%d", channel, n) {
				t.Fatalf("%s has %d of %d answers, and departs at %d", channel, len(answered), acked[i], n)
			}
		}
	}
	t.Logf("%d disturbances; %d replies repeated; messages answered in order, by channel: %v", steps, repeats, acked)
}

func disturb(t *testing.T, h *harness.Host, step int) {
	switch step % 4 {
	case 0:
		pids := h.Chat.PIDs()
		process, err := os.FindProcess(pids[len(pids)-1])
		must(t, err)
		must(t, process.Signal(syscall.SIGKILL))
		h.Chat.Ready(len(pids) + 1)
		return
	case 1:
		h.Set("policy.config.idle_ttl", fmt.Sprint(step, "h"))
	case 2:
		h.Set("modules.notes.quota", 1<<20+step)
	}
	h.Save()
	h.Do("reload")
}

func sample(t *testing.T, url string, samples map[string][]int) {
	resp, err := http.Get(url)
	must(t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	must(t, err)
	for _, found := range regexp.MustCompile(`(?m)^(go_goroutines|process_open_fds|process_resident_memory_bytes) (\S+)`).FindAllSubmatch(page, -1) {
		value, _ := strconv.ParseFloat(string(found[2]), 64)
		samples[string(found[1])] = append(samples[string(found[1])], int(value))
	}
	if len(samples) != 3 {
		t.Fatalf("the metrics lack a figure: %.200s", page)
	}
}
