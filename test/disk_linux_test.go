package test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// A limit on the size of the host's files stands in for a disk that fills up, or at 0 for one that takes no writes.
func TestAStoreThatCannotBeWrittenRefusesMessagesAndRecovers(t *testing.T) {
	for name, size := range map[string]uint64{"full": 1 << 20, "read-only": 0} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.Start()
			limit := func(size uint64) {
				harness.Must(t, unix.Prlimit(h.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
			}
			message := func(n int) object {
				return harness.Message("dm1", fmt.Sprint("m", n), fmt.Sprintf("message %d.%s", n, strings.Repeat(" padding", 500)))
			}
			limit(size)
			acked := 0
			var refusal error
			for ; acked < 2000; acked++ {
				if refusal = h.Chat.Deliver(message(acked)); refusal != nil {
					break
				}
			}
			holds(t, fmt.Sprint(refusal), "the host refused")
			if size == 0 {
				equal(t, acked, 0)
			}
			equal(t, h.JSON("status").Get("state").Str, "running")

			limit(unix.RLIM_INFINITY)
			harness.Must(t, h.Chat.Deliver(message(acked)))
			settled(t, h, fmt.Sprint("m", acked), "replied")
			h.Kill()
			texts := h.JSON("history", "--limit", "0", "chat/dm1").Get(`#(kind=="message")#.text`).Array()
			equal(t, len(texts), acked+1)
			for n, text := range texts {
				holds(t, text.Str[:20], fmt.Sprintf("message %d.", n))
			}
		})
	}
}

func TestAHostDoesNotStartOnAStoreThatItMayNotWrite(t *testing.T) {
	h := newHost(t)
	h.Start()
	h.Stop()
	harness.Must(t, os.Chmod(filepath.Join(h.Dir, "data", "ganglion.db"), 0o400))
	cmd := h.Command("run")
	if os.Geteuid() == 0 { // modes do not bind root, unless it is an ordinary user of a namespace
		ids := []syscall.SysProcIDMap{{ContainerID: 1000, HostID: 0, Size: 1}}
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWUSER, UidMappings: ids, GidMappings: ids}
		probe := exec.Command("true")
		if probe.SysProcAttr = cmd.SysProcAttr; probe.Run() != nil {
			t.Skip("this needs a user other than root, or user namespaces")
		}
	}
	p := harness.Spawn(t, cmd)
	equal(t, p.Wait(), 1)
	holds(t, p.Stderr.String(), "ganglion.db")
	equal(t, len(h.Chat.PIDs()), 1)
}
