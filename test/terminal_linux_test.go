package test

import (
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// A terminal is a command on a pseudo-terminal.
type terminal struct {
	*harness.Process
	keys   *os.File
	device *os.File
	screen harness.Output
}

func onTerminal(t *testing.T, h *harness.Host, args ...string) *terminal {
	t.Helper()
	keys, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	harness.Must(t, err)
	harness.Must(t, unix.IoctlSetPointerInt(int(keys.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetInt(int(keys.Fd()), unix.TIOCGPTN)
	harness.Must(t, err)
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", n), os.O_RDWR|syscall.O_NOCTTY, 0)
	harness.Must(t, err)
	t.Cleanup(func() { _, _ = device.Close(), keys.Close() })

	cmd := h.Command(args...)
	cmd.Env = append(cmd.Env, "TERM=xterm", "NO_COLOR=")
	cmd.Stdin, cmd.Stdout, cmd.Stderr = device, device, device
	term := &terminal{Process: harness.Spawn(t, cmd), keys: keys, device: device}
	go func() { _, _ = io.Copy(&term.screen, keys) }()
	return term
}

// answer waits until prompt has been shown so often, and then types.
func (term *terminal) answer(t *testing.T, prompt string, times int, keys string) {
	t.Helper()
	harness.Await(t, "the terminal to show "+prompt, func() bool { return strings.Count(term.screen.String(), prompt) >= times })
	_, err := term.keys.WriteString(keys)
	harness.Must(t, err)
}

func TestChatEditsLinesAndGivesTheTerminalBack(t *testing.T) {
	const left, up, erase, endOfInput = "\x1b[D", "\x1b[A", "\x7f", "\x04"
	h := newHost(t)
	h.Save()
	term := onTerminal(t, h, "chat")
	term.answer(t, "dm>", 1, "helo"+left+"l\r")
	term.answer(t, "dm>", 2, up+erase+erase+"p\r")
	term.answer(t, "dm>", 3, endOfInput)
	equal(t, term.Wait(), 0)
	holds(t, term.screen.String(), "a direct message", "\x1b[32massistant:\x1b[0m re: hello", "re: help")
	equal(t, strings.Count(term.screen.String(), "re: hello"), 1)
	modes, err := unix.IoctlGetTermios(int(term.device.Fd()), unix.TCGETS)
	harness.Must(t, err)
	equal(t, modes.Lflag&unix.ECHO != 0, true)
}

func TestForgetAsksAPersonFirst(t *testing.T) {
	h := newHost(t)
	h.Start()
	settled(t, h, h.Chat.Say("dm1", "hello"), "replied")
	for _, c := range []struct {
		keys       string
		code, left int
	}{{"\n", 1, 1}, {"y\n", 0, 0}} {
		term := onTerminal(t, h, "forget", "chat/dm1")
		term.answer(t, "Go on?", 1, c.keys)
		equal(t, []int{term.Wait(), len(h.JSON("conversations", "chat/dm1").Array())}, []int{c.code, c.left})
	}
}

func TestLineTypedInChatDuringATurnSteersIt(t *testing.T) {
	h := newHost(t)
	typed := make(chan struct{})
	h.Model.Script(func(r harness.Request) harness.Answer {
		if len(r.Results()) > 0 {
			return harness.Acknowledge(r)
		}
		select {
		case <-typed:
		case <-r.Done:
		}
		return harness.Answer{Tool: "channel_list"}
	})
	h.Save()
	term := onTerminal(t, h, "chat")
	term.answer(t, "dm>", 1, "go\r")
	harness.Await(t, "the turn", func() bool { return len(h.Model.Saw("go")) > 0 })
	term.answer(t, "dm>", 1, "wrong one\r")
	term.answer(t, "a direct message)", 2, "")
	close(typed)
	term.answer(t, "dm>", 2, "\x04")
	equal(t, term.Wait(), 0)
	holds(t, term.screen.String(), "re: not run", "wrong one")
}
