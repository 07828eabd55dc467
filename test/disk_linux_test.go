package test

import (
	"net/http"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestFullDiskShowsInStatusAndReadinessUntilThereIsRoom(t *testing.T) {
	h := newHost(t)
	h.Set("metrics.listen", ":0")
	h.Start()
	settled(t, h, h.Chat.Say("dm1", "hello"), "replied")
	limitFiles := func(bytes uint64) {
		harness.Must(t, unix.Prlimit(h.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	ready := func() int {
		code, _ := fetch(t, h.URL("metrics")+"readyz", "")
		return code
	}

	limitFiles(20_000)
	refused := harness.Message("dm1", "m-2", "again")
	equal(t, h.Chat.Deliver(refused) != nil, true)
	equal(t, ready(), http.StatusServiceUnavailable)
	holds(t, h.Do("status"), "writes fail")

	limitFiles(unix.RLIM_INFINITY)
	harness.Await(t, "readiness", func() bool { return ready() == http.StatusOK })
	equal(t, h.JSON("status").Get("store").Str, "ok")
	harness.Must(t, h.Chat.Deliver(refused))
	settled(t, h, "m-2", "replied")
}
