//go:build unix

package mcpl

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

// wrapped runs a server from a shell script, which finds the server's command in "$0".
func wrapped(s Server, script string) Server {
	s.Command, s.Args = "/bin/sh", []string{"-c", script, s.Command}
	return s
}

func (r *rig) pid() int { return r.Status()[0].PID }

func (r *rig) childTool(name string, n int) (string, error) {
	res, err := r.CallTool(r.ctx, "child", ToolCall{Name: name, Input: json.RawMessage(fmt.Sprintf(`{"n":%d}`, n))})
	return content.JoinText(res.Content), err
}

func (r *rig) awaitStory(story string) {
	r.t.Helper()
	r.host.await(r.t, story, func() bool { return strings.HasPrefix(r.host.story("child"), story) })
}

// reaped reports whether a child of ours is gone altogether, and not a zombie.
func reaped(pid int) bool { return syscall.Kill(pid, 0) != nil }

// running reports whether a process that is another's to reap still runs.
func running(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return !reaped(pid) && !strings.Contains(string(stat), ") Z ")
}

func readPID(t *testing.T, path string) int {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(data)))
	must(t, err)
	return pid
}

func TestUpdateKeepsThePID(t *testing.T) {
	t.Parallel()
	r, s := newRig(t), child("")
	must(t, r.Connect(r.ctx, s))
	first := r.pid()
	for _, timeout := range []time.Duration{0, 0, 0, time.Hour} {
		s.RequestTimeout = timeout
		_, err := r.Update(r.ctx, s)
		must(t, err)
	}
	same(t, r.pid(), first)
	same(t, r.Status()[0].Attempts, 1)

	s.Env["MODE"] = "new"
	_, err := r.Update(r.ctx, s)
	must(t, err)
	same(t, reaped(first), true)
	second := r.pid()
	same(t, running(second) && second != first, true)
	must(t, r.Close(r.ctx))
	same(t, reaped(second), true)
}

func TestKilledChildIsReapedAndReconnectStartsAnother(t *testing.T) {
	t.Parallel()
	r, s := newRig(t), child("")
	s.ReconnectMin = time.Hour
	must(t, r.Connect(r.ctx, s))
	first := r.pid()
	must(t, syscall.Kill(first, syscall.SIGKILL))
	r.awaitStory("connected dropped")
	same(t, reaped(first), true)
	contains(t, r.Status()[0].LastError, "signal: killed")

	ctx, cancel := context.WithTimeout(r.ctx, 20*time.Second)
	defer cancel()
	must(t, r.Reconnect(ctx, "child"))
	must(t, r.AwaitTools(ctx, "child"))
	_, err := r.childTool("anything", 0)
	must(t, err)
}

func TestStoppedChildIsReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	must(t, r.Connect(r.ctx, child("")))
	first := r.pid()
	must(t, syscall.Kill(first, syscall.SIGSTOP))
	must(t, r.Reconnect(r.ctx, "child"))
	same(t, reaped(first), true)
}

func TestStubbornTreeEndsEvenWhileConnecting(t *testing.T) {
	t.Parallel()
	r, s := newRig(t), wrapped(child(""), `trap '' TERM; sleep 60 & echo $! >grandchild; echo >ready; wait`)
	s.Dir = t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(s.Dir, "ready"), 0o600))
	must(t, r.Launch(s))
	_, err := os.ReadFile(filepath.Join(s.Dir, "ready"))
	must(t, err)
	shell, grandchild := r.pid(), readPID(t, filepath.Join(s.Dir, "grandchild"))
	same(t, r.Status()[0].State, StateConnecting)
	must(t, r.Disconnect(r.ctx, "child"))
	same(t, reaped(shell), true)
	same(t, running(grandchild), false)
}

func TestGrandchildThatHoldsThePipesDoesNotKeepADeadServerConnected(t *testing.T) {
	t.Parallel()
	r, s := newRig(t), wrapped(child(""), `trap '' TERM; sleep 60 & echo $! >grandchild; exec "$0"`)
	s.Dir, s.NoReconnect = t.TempDir(), true
	must(t, r.Connect(r.ctx, s))
	must(t, syscall.Kill(r.pid(), syscall.SIGKILL))
	r.awaitStory("connected closed")
	same(t, running(readPID(t, filepath.Join(s.Dir, "grandchild"))), false)
}

// hostAChild connects a server whose grandchild holds a named pipe open, and then waits to be killed.
func hostAChild() {
	s := wrapped(child(""), `sleep 60 >pipe & exec "$0"`)
	fmt.Println(NewRegistry(Handler{}, Options{}).Connect(context.Background(), s))
	time.Sleep(time.Minute)
}

func TestTreeEndsWhenTheHostIsKilled(t *testing.T) {
	t.Parallel()
	host := exec.CommandContext(t.Context(), child("").Command)
	host.Env, host.Dir = append(os.Environ(), roleVariable+"=host"), t.TempDir()
	must(t, syscall.Mkfifo(filepath.Join(host.Dir, "pipe"), 0o600))
	out, err := host.StdoutPipe()
	must(t, err)
	must(t, host.Start())
	said, _ := bufio.NewReader(out).ReadString('\n')
	if said != "<nil>\n" {
		t.Fatalf("the host said %q", said)
	}
	pipe, err := os.Open(filepath.Join(host.Dir, "pipe"))
	must(t, err)
	defer pipe.Close()

	must(t, host.Process.Kill())
	says(t, host.Wait(), "killed")
	_ = pipe.SetReadDeadline(time.Now().Add(20 * time.Second)) // not every system has deadlines for these
	_, err = pipe.Read(make([]byte, 1))
	is(t, err, io.EOF)
}

func TestServerThatDoesNotStartSaysWhy(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	says(t, r.Connect(r.ctx, Server{ID: "a", Command: "no-such-command"}), `connect server a: start no-such-command: exec: "no-such-command": executable file not found`)
	says(t, r.Connect(r.ctx, Server{ID: "a", Command: "/bin/sh", Dir: "/no/such/directory"}), "its directory")
	says(t, r.Connect(r.ctx, wrapped(child(""), `echo "no token given" >&2; exit 3`)), "exited (exit status 3); its standard error ends with: no token given")
	same(t, len(r.Status()), 0)
}

func TestChildGetsOnlyItsOwnVariablesAndHarmlessOnes(t *testing.T) {
	t.Setenv("MODEL_API_KEY", "the host's own")
	r, s := newRig(t), child("")
	s.Env["TOKEN"] = "its-own"
	must(t, r.Connect(r.ctx, s))
	environment, err := r.childTool("environment", 0)
	must(t, err)
	contains(t, environment, "TOKEN=its-own")
	contains(t, environment, "PATH=")
	lacks(t, environment, "MODEL_API_KEY")
}

func TestStandardErrorIsDrainedAndItsTailKeptWithoutSecrets(t *testing.T) {
	t.Parallel()
	r, s := newRig(t), child("")
	s.Env["TOKEN"], s.ReconnectMin = "hunter2-hunter2", time.Hour
	must(t, r.Connect(r.ctx, s))
	_, err := r.childTool("complain", 100)
	must(t, err)
	must(t, r.Recycle(r.ctx, "child", nil))
	tail := r.Status()[0].Stderr
	same(t, len(tail), tailLines)
	same(t, tail[tailLines-1], "complaint 99 [redacted]")
	same(t, len(tail[tailLines-2]) < 1100, true)
}

func TestFrameMayBe32MiBAndNoLonger(t *testing.T) {
	t.Parallel()
	r, s := newRig(t), child("")
	s.NoReconnect = true
	must(t, r.Connect(r.ctx, s))
	_, err := r.childTool("frame", transport.MaxFrame)
	must(t, err)
	_, err = r.childTool("frame", transport.MaxFrame+1)
	says(t, err, "longer than the limit of 32 MiB")
	r.awaitStory("connected closed")
}

func TestWhatAChildWroteBeforeItExitedIsAdmitted(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	must(t, r.Connect(r.ctx, child("")))
	_, err := r.childTool("last words", 500)
	says(t, err, "exited")
	r.awaitStory("connected dropped")
	same(t, len(r.host.admitted()), 500)
}

func TestChildWithAFullInputBlocksNeitherCallersNorTheClose(t *testing.T) {
	t.Parallel()
	r, s := newRig(t), child("")
	must(t, r.Connect(r.ctx, s))
	pid := r.pid()
	s.RequestTimeout = 100 * time.Millisecond
	_, err := r.Update(r.ctx, s)
	must(t, err)
	_, err = r.childTool("hang", 0)
	is(t, err, context.DeadlineExceeded)
	big := Post{Channel: "general", Content: []content.Block{content.Text(strings.Repeat("x", 1<<20))}}
	for range 2 {
		ctx, cancel := context.WithTimeout(r.ctx, 100*time.Millisecond)
		_, err := r.Publish(ctx, "child", big)
		cancel()
		is(t, err, context.DeadlineExceeded)
	}
	must(t, r.Disconnect(r.ctx, "child"))
	same(t, reaped(pid), true)
}
