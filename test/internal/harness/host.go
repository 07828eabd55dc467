package harness

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/BurntSushi/toml"
	"github.com/tidwall/gjson"
)

// A Host is the CLI in a folder of its own.
type Host struct {
	Dir     string
	Env     []string // of every command
	Model   *Model
	Chat    *Server  // the server "chat"
	Process *Process // the latest "ganglion run"

	t      testing.TB
	config Object
}

// New returns a host that has not started, with the agent "assistant" on the model "main".
func New(t testing.TB) *Host {
	t.Helper()
	h := &Host{t: t, Dir: t.TempDir(), Model: NewModel(t), config: Object{}}
	h.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "ANTHROPIC_") || strings.HasPrefix(variable, "OPENAI_")
	})
	h.Env = append(h.Env, "OLLAMA_HOST="+h.Model.URL) // so that init finds none of this machine's
	h.Set("models.main", Object{"provider": "anthropic", "model": "scripted", "base_url": h.Model.URL, "api_key": "none"})
	h.Set("agents.assistant", Object{"model": "main", "system": "Be brief."})
	h.Set("people.allow", []string{"*"})
	h.Chat = h.AddServer("chat")
	t.Cleanup(func() {
		if t.Failed() && h.Process != nil {
			log := h.Process.Stderr.String()
			t.Logf("the end of the host's log:\n%s", log[max(0, len(log)-6000):])
		}
	})
	return h
}

// AddServer adds a server to the configuration.
func (h *Host) AddServer(id string) *Server {
	h.t.Helper()
	s := NewServer(h.t)
	h.Set("servers."+id, Object{"command": s.Command, "args": s.Args, "reconnect_min": "50ms", "reconnect_max": "500ms"})
	return s
}

// Set changes the configuration at a dotted key, or with nil removes the key. The file changes at the next Save.
func (h *Host) Set(key string, value any) {
	table := h.config
	for {
		name, rest, nested := strings.Cut(key, ".")
		switch {
		case nested && table[name] == nil:
			table[name] = Object{}
		case nested:
			table, key = table[name].(Object), rest
		case value == nil:
			delete(table, name)
			return
		default:
			table[name] = value
			return
		}
	}
}

// Save writes ganglion.toml.
func (h *Host) Save() {
	h.t.Helper()
	data, err := toml.Marshal(h.config)
	Must(h.t, err)
	h.Write("ganglion.toml", string(data))
}

// Write saves a file in the host's folder, by rename, and returns its path.
func (h *Host) Write(name, text string) string {
	h.t.Helper()
	path := filepath.Join(h.Dir, name)
	Must(h.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path+"~", []byte(text), 0o600), os.Rename(path+"~", path)))
	return path
}

// Command returns a command of the CLI that has not started.
func (h *Host) Command(args ...string) *exec.Cmd {
	h.t.Helper()
	cmd := exec.Command(Binary(h.t), args...)
	cmd.Dir, cmd.Env = h.Dir, h.Env
	return cmd
}

// Launch saves the configuration and starts "ganglion run", without waiting for it.
func (h *Host) Launch(flags ...string) {
	h.t.Helper()
	h.Save()
	h.Process = Spawn(h.t, h.Command(append([]string{"run"}, flags...)...))
}

// Start launches the host, and waits until it serves its socket and, if that is still configured, the server "chat".
func (h *Host) Start(flags ...string) {
	h.t.Helper()
	before := len(h.Chat.PIDs())
	h.Launch(flags...)
	h.AwaitLog(`"msg":"ready"`)
	if servers, _ := h.config["servers"].(Object); servers["chat"] != nil {
		h.Chat.Ready(before + 1)
	}
}

// AwaitLog waits until the running host has logged text.
func (h *Host) AwaitLog(text string) {
	h.t.Helper()
	Await(h.t, "the log to have "+text, func() bool {
		ended := h.Process.Ended()
		found := strings.Contains(h.Process.Stderr.String(), text)
		if ended && !found {
			h.t.Fatalf("the host ended before it logged %s", text)
		}
		return found
	})
}

// URL returns where the running host serves its "console" or its "metrics".
func (h *Host) URL(site string) string {
	h.t.Helper()
	h.AwaitLog("serving the " + site)
	return gjson.Get(h.Process.Stderr.String(), `..#(msg=="serving the `+site+`")#.url|@reverse|0`).Str
}

// Stop ends the host with SIGTERM, and expects it to exit with 0.
func (h *Host) Stop() {
	h.t.Helper()
	Must(h.t, h.Process.Signal(syscall.SIGTERM))
	if code := h.Process.Wait(); code != 0 {
		h.t.Fatalf("the host exited with %d on SIGTERM", code)
	}
}

// Kill ends the host with SIGKILL.
func (h *Host) Kill() {
	h.t.Helper()
	Must(h.t, h.Process.Kill())
	h.Process.Wait()
}

// Do runs a command that must succeed, and returns its standard output.
func (h *Host) Do(args ...string) string {
	h.t.Helper()
	p := Spawn(h.t, h.Command(args...))
	if code := p.Wait(); code != 0 {
		h.t.Fatalf("ganglion %q exited with %d:\n%s", args, code, &p.Stderr)
	}
	return p.Stdout.String()
}

// JSON runs a command with --json.
func (h *Host) JSON(args ...string) gjson.Result {
	h.t.Helper()
	out := h.Do(append(args, "--json")...)
	if !gjson.Valid(out) {
		h.t.Fatalf("ganglion %q printed no JSON:\n%s", args, out)
	}
	return gjson.Parse(out)
}

// Refuse runs a command that must fail without a crash, and returns its standard error.
func (h *Host) Refuse(args ...string) string {
	h.t.Helper()
	p := Spawn(h.t, h.Command(args...))
	if code := p.Wait(); code != 1 {
		h.t.Fatalf("ganglion %q exited with %d, and not 1:\n%s%s", args, code, &p.Stdout, &p.Stderr)
	}
	return p.Stderr.String()
}
