package test

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

type object = harness.Object

func newHost(t *testing.T) *harness.Host {
	t.Parallel()
	return harness.New(t)
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// holds expects text to have each of parts, in their order.
func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for rest, found := text, false; len(parts) > 0; parts = parts[1:] {
		if _, rest, found = strings.Cut(rest, parts[0]); !found {
			t.Errorf("%q is missing, or out of order, in:\n%s", parts[0], text)
			return
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

// await waits until a command's JSON has want at path.
func await(t *testing.T, h *harness.Host, path, want string, command ...string) {
	t.Helper()
	harness.Await(t, strings.Join(command, " ")+" to have "+path+" = "+want, func() bool {
		return h.JSON(command...).Get(path).String() == want
	})
}

// settled waits until a message has an outcome. A reply is recorded only after its server has confirmed it.
func settled(t *testing.T, h *harness.Host, id, outcome string) {
	t.Helper()
	await(t, h, "0.outcome", outcome, "explain", id)
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(data)
}

func TestAMessageGoesThroughThePolicyToItsOwnAgentAndTheReplyComesBack(t *testing.T) {
	h := newHost(t)
	h.Chat.Tool("forecast", func(arguments gjson.Result) string { return "rain in " + arguments.Get("city").Str })
	h.Model.Script(func(r harness.Request) harness.Answer {
		if heard := r.Heard(); len(heard) == 1 && heard[0] == "the weather?" {
			return harness.Answer{Tool: "chat--forecast", Input: object{"city": "Oslo"}}
		}
		return harness.Acknowledge(r)
	})
	h.Start()

	h.Chat.Say("dm1", "the weather?")
	h.Chat.Reply("dm1", "re: rain in Oslo")
	h.Chat.Say("general", "before any mention")
	h.Chat.Say("general", "@assistant first")
	h.Chat.Reply("general", "re: @assistant first")
	h.Chat.Say("general", "chatter")
	last := h.Chat.Say("general", "@assistant second")
	settled(t, h, last, "replied")
	equal(t, h.Chat.Replies("general"), []string{"re: @assistant first", "re: chatter, @assistant second"})
	request := h.Model.Saw("@assistant second")[0].Raw
	holds(t, request, "Be brief.")
	lacks(t, request, "Oslo", "before any mention")

	h.Stop()
	h.Start()
	h.Chat.Say("dm1", "and tomorrow?")
	h.Chat.Reply("dm1", "re: and tomorrow?")
	holds(t, h.Model.Saw("and tomorrow?")[0].Raw, "the weather?", "rain in Oslo", "and tomorrow?")
	equal(t, len(h.Chat.Received("tools/call")), 1)
	equal(t, len(h.Chat.Replies("dm1")), 2)
}

func TestAServerThatDoesNotStartIsNamedAndDisturbsNoOther(t *testing.T) {
	h := newHost(t)
	h.Set("servers.missing", object{"command": "no-such-program"})
	h.Set("servers.dying", object{"command": "sh", "args": []string{"-c", "echo the token has expired >&2; exit 3"}})
	h.Start()
	h.Chat.Say("dm1", "hello")
	h.Chat.Reply("dm1", "re: hello")
	await(t, h, `servers.#(state=="retrying")#.id`, `["dying","missing"]`, "status")
	holds(t, h.Do("servers", "dying"), "retrying", "exit", "stderr", "the token has expired")
	holds(t, h.Do("servers", "missing"), "no-such-program")
	holds(t, h.Do("servers", "chat"), "connected", "grant", "channels.publish")
}

func TestServersShowsWhatAServerMayNotDoAndWhichAreClosed(t *testing.T) {
	h := newHost(t)
	h.Set("servers.chat.deny", []string{"pushEvents"})
	h.AddServer("picky").Handle("featureSets/update", harness.Always(object{"accepted": false, "fallback": "close"}))
	h.Start()
	await(t, h, `#(id=="picky").state`, "closed", "servers")
	holds(t, h.Do("servers", "chat"), "MCPL 0.5", "denied", "pushEvents", "disabled", "chat")
	holds(t, h.Process.Stderr.String(), `"server":"picky"`, "close")
}

func TestABuildWithoutWasmtimeSaysHowToGetIt(t *testing.T) {
	h := newHost(t)
	h.Set("engine", "wasmtime")
	h.Save()
	holds(t, h.Refuse("check"), "ganglion.toml:1: engine", "-tags wasmtime")
}

func TestAFileThatIsNotWasmIsNamed(t *testing.T) {
	h := newHost(t)
	h.Set("policy.wasm", h.Write("policy.wasm", "<html>404</html>"))
	h.Save()
	for _, command := range []string{"check", "run", "chat"} {
		holds(t, h.Refuse(command), "policy.wasm", "WebAssembly")
	}
	equal(t, len(h.Chat.PIDs()), 0)
}
