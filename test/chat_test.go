package test

import (
	"io"
	"os"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func chat(t *testing.T, h *harness.Host, input string) (stdout, stderr string) {
	t.Helper()
	cmd := h.Command("chat")
	cmd.Stdin = strings.NewReader(input)
	p := harness.Spawn(t, cmd)
	if code := p.Wait(); code != 0 {
		t.Fatalf("chat exited with %d:\n%s", code, &p.Stderr)
	}
	return p.Stdout.String(), p.Stderr.String()
}

func TestChatNeedsNoSetUpAndLeavesNothingBehind(t *testing.T) {
	h := newHost(t)
	h.Env = append(h.Env, "TMPDIR="+h.Dir)
	replies, notes := chat(t, h, "hello\r\n/join #general\nchatter\n@assistant there?\n/dm\nbye")
	equal(t, strings.Count(replies, "\n"), 3)
	holds(t, replies, "[echo] hello", "[echo] @assistant there?", "[echo] bye")
	holds(t, notes, "bundled policy", "echo model", "dm:", "#general:", "#general:", "dm:")
	left, err := os.ReadDir(h.Dir)
	harness.Must(t, err)
	equal(t, len(left), 0)
}

func TestChatHasTheCommands(t *testing.T) {
	replies, _ := chat(t, newHost(t), "hello\n/undo\n/join #general\n/NEW\n")
	holds(t, replies, "[echo] hello", "Undid the last turn.", "Starting afresh.")
}

func TestChatUsesTheModelThatTheEnvironmentGives(t *testing.T) {
	h := newHost(t)
	h.Env = append(h.Env, "ANTHROPIC_API_KEY=none", "ANTHROPIC_BASE_URL="+h.Model.URL)
	replies, _ := chat(t, h, "one\ntwo\n")
	equal(t, replies, "re: one\nre: two\n")
}

func TestChatFailsAndSaysOnceWhyAMessageIsParked(t *testing.T) {
	h := newHost(t)
	h.Model.Script(harness.Refusing("hello", "unreadable input"))
	h.Save()
	cmd := h.Command("chat")
	cmd.Stdin = strings.NewReader("hello\n")
	p := harness.Spawn(t, cmd)
	equal(t, []any{p.Wait(), p.Stdout.String(), strings.Count(p.Stderr.String(), "unreadable input")}, []any{1, "", 1})
}

func TestChatLoadsAChangedPolicyWithNothingRestarted(t *testing.T) {
	h := newHost(t)
	h.Save()
	cmd := h.Command("chat")
	input, err := cmd.StdinPipe()
	harness.Must(t, err)
	p := harness.Spawn(t, cmd)
	shown := func(text string) {
		t.Helper()
		harness.Await(t, "chat to show "+text, func() bool { return strings.Contains(p.Stderr.String(), text) })
	}
	_, _ = io.WriteString(input, "/join general\nunheard\n")
	shown("#general:")
	h.Chat.Ready(1)
	h.Set("policy.config", object{"bind": object{"channel": "always"}, "wake": object{"channel": "always"}})
	h.Save()
	shown("reloaded")
	_, _ = io.WriteString(input, "heard\n")
	harness.Must(t, input.Close())
	equal(t, p.Wait(), 0)
	equal(t, p.Stdout.String(), "re: heard\n")
	equal(t, len(h.Chat.PIDs()), 1)
}

func TestChatAsksForApprovalInPlace(t *testing.T) {
	h := newHost(t)
	h.Set("agents.assistant.approve_tools", []string{"channel_list"})
	h.Model.Script(func(r harness.Request) harness.Answer {
		if word, asked := strings.CutPrefix(strings.Join(r.Heard(), ""), "look for "); asked {
			return harness.Answer{Tool: "channel_list", Input: object{"query": word}}
		}
		return harness.Answer{Text: "re: " + strings.Join(r.Heard(), ", ")}
	})
	h.Save()
	replies, notes := chat(t, h, "look for dm\nyes\nlook for this\nno, not that\nlook for more\nyes please\n")
	holds(t, notes, `"query": "dm"`, "Approve", "called channel_list", `"query": "this"`, `"query": "more"`, "waits")
	holds(t, replies, "was approved", `channel="dm"`, "was denied", "not that", "re: yes please")
	chat(t, h, "y\n/join #x\n")
	equal(t, len(h.JSON("approvals").Array()), 0)
}
