//go:build unix

package transport

import (
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// watchScript waits for the end of a pipe that only the host holds, and then kills its own group. It is how a server's
// descendants end when the host is killed and can run nothing more.
const watchScript = `trap '' HUP INT TERM; read -r _; kill -s KILL 0`

// A group is a child and its descendants.
type group struct {
	id       int
	watchdog *exec.Cmd // nil on a system without a shell
	lifeline *os.File

	mu     sync.Mutex
	killed bool // from then on the id may come to name another group
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	cmd.SysProcAttr = childAttributes()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	g := &group{id: cmd.Process.Pid}
	if r, w, err := os.Pipe(); err == nil {
		defer closeAll(r)
		watchdog := exec.Command("/bin/sh", "-c", watchScript, "ganglion-watchdog")
		watchdog.Stdin, watchdog.Env, watchdog.Dir = r, []string{}, "/"
		watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: g.id}
		if g.lifeline = w; watchdog.Start() == nil {
			g.watchdog = watchdog
		}
	}
	return g, nil
}

func (g *group) terminate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.killed {
		_ = syscall.Kill(-g.id, syscall.SIGTERM)
		_ = syscall.Kill(-g.id, syscall.SIGCONT) // a stopped process handles no signal
	}
}

func (g *group) kill() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.killed {
		return
	}
	g.killed = true
	_ = syscall.Kill(-g.id, syscall.SIGKILL)
	closeAll(g.lifeline)
	if g.watchdog != nil {
		_ = g.watchdog.Wait()
	}
}

// awaitEmpty reports whether the group, whose leader has been reaped, is gone by the deadline. No system call waits
// for processes that are not our children, so it looks again at growing intervals.
func (g *group) awaitEmpty(deadline time.Time) bool {
	for pause := time.Millisecond; ; pause *= 2 {
		alive := syscall.Kill(-g.id, 0) == nil && hasLiveMember(g.id)
		for { // orphans are ours to reap when the host is a container's first process
			if pid, _ := syscall.Wait4(-g.id, nil, syscall.WNOHANG, nil); pid <= 0 {
				break
			}
		}
		if !alive || time.Now().After(deadline) {
			return !alive
		}
		time.Sleep(min(pause, time.Until(deadline)))
	}
}
