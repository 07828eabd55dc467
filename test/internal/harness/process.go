package harness

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// A Process is a running command. If it outlives its test, it is stopped.
type Process struct {
	*os.Process
	Stdout, Stderr Output

	t     testing.TB
	cmd   *exec.Cmd
	ended chan struct{}
}

// Spawn starts cmd, and gathers the outputs that it does not already send elsewhere.
func Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, ended: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.Stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.Stderr
	}
	cmd.WaitDelay = time.Second
	Must(t, cmd.Start())
	p.Process = cmd.Process
	go func() {
		_ = cmd.Wait()
		close(p.ended)
	}()
	t.Cleanup(func() {
		_ = p.Signal(syscall.SIGTERM)
		select {
		case <-p.ended:
		case <-time.After(15 * time.Second):
			t.Errorf("%q did not end on SIGTERM", cmd.Args)
			_ = p.Kill()
			<-p.ended
		}
	})
	return p
}

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Wait waits for the end, and returns the exit code, which is -1 after a fatal signal.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.t.Fatalf("waited %s for %q to end:\n%s", Patience, p.cmd.Args, &p.Stderr)
	}
	return p.cmd.ProcessState.ExitCode()
}
