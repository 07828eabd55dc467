package interop

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestEverythingOnStdio(t *testing.T) {
	exerciseEverything(t, connect(t, child(t, "mcp-server-everything", "stdio")))
}

func TestEverythingOnHTTP(t *testing.T) {
	command, args := installed(t, "mcp-server-everything", "streamableHttp")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	harness.Must(t, listener.Close())
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	cmd := exec.Command(command, args...)
	cmd.Env = []string{"PORT=" + port}
	server := harness.Spawn(t, cmd)
	harness.Await(t, "the server to listen", func() bool { return strings.Contains(server.Stderr.String(), "listening") })
	exerciseEverything(t, connect(t, mcpl.Server{URL: "http://" + listener.Addr().String() + "/mcp"}))
}

func exerciseEverything(t *testing.T, c client) {
	c.expect("echo", harness.Object{"message": "héllo\n世界"}, "héllo\n世界")
	c.expect("get-sum", harness.Object{"a": 2, "b": 40}, "42")
	c.expect("get-structured-content", harness.Object{"location": "Chicago"}, "temperature")
	c.expect("get-resource-links", harness.Object{"count": 1}, "at demo://")
	if !c.call("get-sum", harness.Object{"a": "two"}).IsError {
		t.Error("bad input was not a failed result")
	}
	if !slices.ContainsFunc(c.call("get-tiny-image", nil).Content, func(b content.Block) bool {
		return b.Type == content.TypeImage && strings.HasPrefix(string(b.Data), "\x89PNG")
	}) {
		t.Error("the image did not arrive")
	}
	if !slices.ContainsFunc(c.call("get-resource-reference", nil).Content, func(b content.Block) bool {
		return b.Type == content.TypeResource && b.Text != ""
	}) {
		t.Error("the embedded resource did not arrive")
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	call := mcpl.ToolCall{Name: "trigger-long-running-operation", Input: json.RawMessage(`{"duration": 30, "steps": 600}`)}
	call.OnProgress = func(p mcpl.Progress) {
		if p.Done == 2 && p.Total == 600 {
			cancel()
		}
	}
	_, err := c.CallTool(ctx, "s", call)
	if !errors.Is(err, context.Canceled) {
		t.Errorf("the call that was cancelled on its second report gave %v", err)
	}
	c.expect("echo", harness.Object{"message": "still there"}, "still there")
	if status := c.Status()[0]; status.Attempts != 1 || len(status.Warnings) != 1 ||
		!strings.Contains(status.Warnings[0], "simulate-research-query is left out") {
		t.Errorf("the connection had trouble: %+v", status)
	}
}

func TestFilesystem(t *testing.T) {
	dir := t.TempDir()
	c := connect(t, child(t, "mcp-server-filesystem", dir))
	path, long := filepath.Join(dir, "long.txt"), strings.Repeat("line\n", 200_000)+"the end"
	c.expect("write_file", harness.Object{"path": path, "content": long}, "long.txt")
	c.expect("read_text_file", harness.Object{"path": path}, long)
	c.expect("list_directory", harness.Object{"path": dir}, "long.txt")
	if !c.call("read_text_file", harness.Object{"path": filepath.Join(dir, "absent")}).IsError {
		t.Error("reading an absent file was not a failed result")
	}
}

func TestMemoryOutlastsAReconnect(t *testing.T) {
	s := child(t, "mcp-server-memory")
	s.Env = map[string]string{"MEMORY_FILE_PATH": filepath.Join(t.TempDir(), "memory.jsonl")}
	c := connect(t, s)
	entity := harness.Object{"name": "build", "entityType": "job", "observations": []string{"slow since Tuesday"}}
	c.expect("create_entities", harness.Object{"entities": []harness.Object{entity}}, "slow since Tuesday")
	harness.Must(t, c.Reconnect(t.Context(), "s"))
	harness.Must(t, c.AwaitTools(t.Context(), "s"))
	c.expect("read_graph", nil, "slow since Tuesday")
}

func TestCLIGivesAnAgentTheToolsOfTheFilesystemServer(t *testing.T) {
	dir := t.TempDir()
	command, args := installed(t, "mcp-server-filesystem", dir)
	harness.Must(t, os.WriteFile(filepath.Join(dir, "rota.txt"), []byte("the night shift is covered"), 0o600))
	h := harness.New(t)
	h.Set("servers.files", harness.Object{"command": command, "args": args})
	h.Model.Script(func(r harness.Request) harness.Answer {
		if len(r.Results()) > 0 || !r.Get(`tools.#(name=="files--read_text_file").input_schema.properties.path`).Exists() {
			return harness.Acknowledge(r)
		}
		return harness.Answer{Tool: "files--read_text_file", Input: harness.Object{"path": filepath.Join(dir, "rota.txt")}}
	})
	h.Start()
	harness.Await(t, "the server's tools", func() bool { return h.JSON("status").Get(`servers.#(id=="files").tools.0`).Exists() })
	h.Chat.Say("dm1", "who is on tonight?")
	h.Chat.Reply("dm1", "re: the night shift is covered")
	h.Stop()
}
