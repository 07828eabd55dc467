package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/ganglion-rt/ganglion/internal/bridge"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/config"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
)

const least = "[models.main]\nprovider = \"test\"\n[agents.helper]\n"

// A folder holds a configuration, and the loader that reads it.
type folder struct {
	*testing.T
	*config.Loader
	dir, file string
	settings  config.Model // as the provider was last given them
}

func newFolder(t *testing.T) *folder {
	f := &folder{T: t, dir: t.TempDir()}
	f.file = filepath.Join(f.dir, "ganglion.toml")
	env := map[string]string{"KEY": "sk-from-the-environment", "EMPTY": "", "N": "7", "NESTED": "${KEY}"}
	f.Loader = &config.Loader{
		LookupEnv: func(name string) (string, bool) { value, ok := env[name]; return value, ok },
		Providers: map[string]func(config.Model) (model.Model, error){"test": func(m config.Model) (model.Model, error) {
			f.settings = m
			return scripted.New(), nil
		}},
	}
	return f
}

func (f *folder) write(name, text string) {
	f.Helper()
	if err := os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600); err != nil {
		f.Fatal(err)
	}
}

func (f *folder) load(text string) *config.File {
	f.Helper()
	f.write("ganglion.toml", text)
	loaded, err := f.Load(f.file)
	if err != nil {
		f.Fatal(err)
	}
	return loaded
}

// refuse expects exactly the problems that begin as wants do.
func (f *folder) refuse(text string, wants ...string) {
	f.Helper()
	f.write("ganglion.toml", text)
	_, err := f.Load(f.file)
	problems, _ := errors.AsType[config.Problems](err)
	f.expect(problems, wants...)
}

func (f *folder) expect(problems config.Problems, wants ...string) {
	f.Helper()
	got := strings.Split(strings.ReplaceAll(problems.Error(), f.dir+string(filepath.Separator), ""), "\n")
	if !slices.EqualFunc(got, wants, strings.HasPrefix) {
		f.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(wants, "\n"))
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

// unset names the exported fields that are zero in every one of values.
func unset(values ...any) []string {
	var names []string
	for field := range reflect.TypeOf(values[0]).Fields() {
		set := func(v any) bool { return !reflect.ValueOf(v).FieldByIndex(field.Index).IsZero() }
		if field.IsExported() && !slices.ContainsFunc(values, set) {
			names = append(names, field.Name)
		}
	}
	return names
}

func TestEveryFieldThatAFileCanExpressHasAKey(t *testing.T) {
	f := newFolder(t)
	text, err := os.ReadFile("testdata/full.toml")
	if err != nil {
		t.Fatal(err)
	}
	f.write("policy.wasm", "bytes")
	loaded := f.load(string(text))
	c := loaded.Runtime
	equal(t, unset(c), []string{"Engine", "CacheDir", "ApproveTool", "Cluster", "Logger", "Version", "TracerProvider"})
	equal(t, unset(c.Agents[0]), []string{"SystemFunc", "Tools"})
	equal(t, unset(c.Servers[0], c.Servers[1], c.Servers[2]), []string{"Endpoint"}) // which only a built-in server has
	rules := c.Gate.Rules
	for _, values := range [][]any{
		{f.settings}, {c.Policy.Source}, {c.Policy.Limits}, {*c.Modules[0].Wasm}, {c.Limits},
		{c.Gate}, {rules[0], rules[1], rules[2]}, {rules[0].Match}, {loaded.Console}, {loaded.Metrics}, {loaded.Log}, {loaded.Tracing},
	} {
		if names := unset(values...); names != nil {
			t.Errorf("%T has no key for %v", values[0], names)
		}
	}
	equal(t, []runtime.Price{*c.Models[0].Price, *c.Models[1].Price}, []runtime.Price{
		{Input: 1, Output: 2, CacheRead: 1, CacheWrite: 1}, {Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75},
	})
	equal(t, c.Retention, 90*24*time.Hour)
	equal(t, c.Policy.Limits.MemoryBytes, 32<<20)
	equal(t, string(c.Policy.Source.Config), `{"bind":{"dm":"always"},"n":3,"who":["7"]}`)
	equal(t, loaded.Console.Listen, "127.0.0.1:8000")
}

func TestAFileMeansTheSameHoweverItWasSaved(t *testing.T) {
	const text = least + "system = \"\"\"\nGrüße\nvon hier 🙂\"\"\"\n"
	wide := func(text string, high, low int) string {
		var data []byte
		for _, unit := range utf16.Encode([]rune(text)) {
			data = append(data, byte(unit>>high), byte(unit>>low))
		}
		return string(data)
	}
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	for _, saved := range []string{
		"\ufeff" + crlf, strings.ReplaceAll(text, "\n", "\r"), wide("\ufeff"+crlf, 0, 8), wide("\ufeff"+text, 8, 0),
	} {
		equal(t, newFolder(t).load(saved).Runtime.Agents[0].System, "Grüße\nvon hier 🙂")
	}
	for _, unmarked := range []string{wide(text, 0, 8), wide(text, 8, 0)} {
		newFolder(t).refuse(unmarked, "ganglion.toml:1: this line has a NUL byte, as UTF-16 with no byte-order mark does; save the file as UTF-8")
	}
	newFolder(t).refuse(least+"system = \"Gr\xfc\xdfe\"", "ganglion.toml:4: this line is neither UTF-8 nor UTF-16")
}

func TestEveryMistakeIsReportedAtOnceWithItsLine(t *testing.T) {
	newFolder(t).refuse(`retension = "7d"
[models.main]
provider = "tset"
max_tokens = 0
[agents.helper]
system = """
two
lines"""
model = "mian"
[servers.chat]
comand = "node"
args = "server.js"
request_timeout = 30
env = { TOKEN = "${UNSET}" }
deny = ["chanels.publish"]
[[gate.rules]]
action = "debounce"
match = { regexp = "(" }
[[gate.rules]]
action = "skip"
every = 3
[modules.notes]
wasm = "builtin:note"
[policy]
wasm = "gone.wasm"
`,
		`ganglion.toml:1: retension: unknown key; did you mean "retention"?`,
		`ganglion.toml:3: models.main.provider: "tset" is unknown; did you mean "test"?`,
		`ganglion.toml:4: models.main.max_tokens: must be at least 1`,
		`ganglion.toml:9: agents.helper.model: there is no [models.mian]; did you mean "main"?`,
		`ganglion.toml:10: servers.chat: a server needs a command or a url`,
		`ganglion.toml:11: servers.chat.comand: unknown key; did you mean "command"?`,
		`ganglion.toml:12: servers.chat.args: must be a list of strings`,
		`ganglion.toml:13: servers.chat.request_timeout: must be a duration`,
		`ganglion.toml:14: servers.chat.env.TOKEN: variable UNSET is not set`,
		`ganglion.toml:15: servers.chat.deny: "chanels.publish" is not a capability path; did you mean "channels.publish"?`,
		`ganglion.toml:16: gate.rules[1].quiet: this key is required`,
		`ganglion.toml:18: gate.rules[1].match.regexp: not a regular expression`,
		`ganglion.toml:21: gate.rules[2].every: has no meaning for the action "skip"`,
		`ganglion.toml:23: modules.notes.wasm: no module "note" is bundled; did you mean "notes"?`,
		`ganglion.toml:25: policy.wasm: cannot read gone.wasm: no such file`,
	)
}

func TestASyntaxErrorDoesNotQuoteASecret(t *testing.T) {
	f := newFolder(t)
	f.write("mcp.json", `{"mcpServers": {"a": {"token": hunter2hunter2}}}`)
	for _, text := range []string{"[models.main]\napi_key = hunterhunter\n", `servers_file = "mcp.json"` + "\n" + least} {
		f.write("ganglion.toml", text)
		if _, err := f.Load(f.file); err == nil || strings.Contains(err.Error(), "hunter") {
			t.Errorf("got %v", err)
		}
	}
}

func TestOnlyBracedVariablesExpandAndOnlyOnce(t *testing.T) {
	got := newFolder(t).load(least + `system = "$5 $N ${N} $${N} ${EMPTY}|${EMPTY:-a} ${UNSET:-b c} ${NESTED} ${1} ${"`)
	equal(t, got.Runtime.Agents[0].System, "$5 $N 7 $7 |a b c ${KEY} ${1} ${")
}

func TestPathsStartAtTheFileOrAtHome(t *testing.T) {
	t.Setenv("HOME", "/home/someone")
	f := newFolder(t)
	c := f.load(`data_dir = "~/state"` + "\n" + least + "[servers.a]\ncommand = \"./bin/a\"\nargs = [\"~/docs\", \"~x\", \"rel\"]").Runtime
	equal(t, c.Dir, "/home/someone/state")
	equal(t, c.Servers, []mcpl.Server{{ID: "a", Command: f.dir + "/bin/a", Args: []string{"/home/someone/docs", "~x", "rel"}, Dir: f.dir}})
}

func TestAWholeNumberMayHaveAPoint(t *testing.T) {
	equal(t, newFolder(t).load(least+"[gate]\ndaily_tokens = 1e6").Runtime.Gate.DailyTokens, 1_000_000)
	newFolder(t).refuse(least+"max_unread = 2.5", "ganglion.toml:4: agents.helper.max_unread: must be a whole number, not 2.5")
}

func TestAServerThatIsOffNeedsNoneOfItsVariables(t *testing.T) {
	equal(t, len(newFolder(t).load(least+"[servers.a]\nenabled = false\ncommand = \"${UNSET}\"").Runtime.Servers), 0)
}

func TestAnEmptyListOfWhatIsEnabledEnablesNothing(t *testing.T) {
	equal(t, newFolder(t).load(least + "enabled_tools = []").Runtime.Agents[0].EnabledTools, []string{})
}

func TestAnEmptyPolicyFileIsNotTakenForTheBundledPolicy(t *testing.T) {
	f := newFolder(t)
	f.write("policy.wasm", "")
	f.refuse(least+"[policy]\nwasm = \"policy.wasm\"", "ganglion.toml:5: policy.wasm: policy.wasm is empty")
	equal(t, f.Sources(), []string{f.file, filepath.Join(f.dir, "policy.wasm")})
}

func TestAnUnchangedModelIsTheSameValue(t *testing.T) {
	f := newFolder(t)
	first, again := f.load(least), f.load(least+`system = "new"`)
	changed := f.load(strings.Replace(least, "[agents", "max_tokens = 9\n[agents", 1))
	if m := first.Runtime.Agents[0].Model; m != again.Runtime.Agents[0].Model || m == changed.Runtime.Agents[0].Model {
		t.Error("a model was made anew without cause, or kept despite one")
	}
}

func TestSecretsAreListedWhereverTheyAreGiven(t *testing.T) {
	f := newFolder(t)
	f.load(`[models.main]
provider = "test"
api_key = " ${KEY}\n"
[agents.helper]
[servers.a]
command = "a"
args = ["--token", "in-an-argument", "postgres://me:in-a-url@db/x"]
env = { BOT_TOKEN = "in-env", MODE = "production", DATA = "/var/lib/something", GUILD = "123456789012345678" }
[servers.b]
url = "wss://example.com/?token=in-a-query"
headers = { Authorization = "Bearer in-a-header" }`)
	for _, want := range []string{"sk-from-the-environment", "in-an-argument", "in-a-url", "in-env", "in-a-query", "in-a-header"} {
		if !slices.Contains(f.Secrets(), want) {
			t.Errorf("%q is not among %q", want, f.Secrets())
		}
	}
	equal(t, len(f.Secrets()), 6)
}

func TestOnlyWhatIsNamedLikeASecretIsKeptFromModelsAndChannels(t *testing.T) {
	f := newFolder(t)
	loaded := f.load(least + `[servers.a]
command = "a"
args = ["https://example.com/bot${KEY}/", "${NESTED}"]
env = { KEYBOARD = "us-international", MAX_TOKENS = "10000000", TOKEN_FILE = "/run/secrets/token" }
[modules.notes]
wasm = "builtin:notes"
config = { password = "in-a-guests-settings" }`)
	equal(t, loaded.Runtime.Secrets, []string{"in-a-guests-settings", "sk-from-the-environment"})
	equal(t, f.Secrets(), []string{"${KEY}", "in-a-guests-settings", "sk-from-the-environment", "us-international"})
}

func TestTheDataDirectoryAndTheOutlineNeedNoSecrets(t *testing.T) {
	f := newFolder(t)
	const text = "data_dir = \"state\"\ndefault_agent = \"z\"\n" + least + "[agents.z]\n[servers.a]\ncommand = \"${UNSET}\"\n"
	f.write("ganglion.toml", text)
	outline, err := bridge.LoadOutline(f.file, nil)
	equal(t, err, nil)
	equal(t, outline, bridge.Outline{Agents: []string{"z", "helper"}, Servers: []string{"a"}})

	f.write("ganglion.toml", text+"[servers.oops")
	dir, err := bridge.DataDir(f.file)
	equal(t, []any{dir, err}, []any{f.dir + "/state", nil})
}

func TestServersOfOtherHostsAreRead(t *testing.T) {
	f := newFolder(t)
	f.write(".env", "# mine\nexport A=\"from a file\"\nPORT=1\n")
	f.write("mcp.json", "\ufeff"+`{
  "theme": "dark", // that host's own
  "mcpServers": {
    "local": {"type": "stdio", "command": "npx", "args": ["${workspaceFolder}"], "envFile": ".env",
              "env": {"PORT": 3000, "KEY": "${env:KEY}"}, "alwaysAllow": ["x"], "cwd": null},
    "off": {"command": "${UNSET}", "disabled": true},
  },
  "mcplServers": {
    "remote": {"url": "wss://example.com/mcpl", "token": "${KEY}", "toolPrefix": "r", "reconnect": false,
               "reconnectIntervalMs": 5000, "enabledFeatureSets": ["a.*"], "disabledTools": ["rm"], "channelSubscription": "auto"},
  },
} // end`)
	loaded := f.load(`servers_file = "mcp.json"` + "\n" + least)
	equal(t, loaded.Runtime.Servers, []mcpl.Server{
		{ID: "local", Command: "npx", Args: []string{f.dir}, Dir: f.dir,
			Env: map[string]string{"A": "from a file", "PORT": "3000", "KEY": "sk-from-the-environment"}},
		{ID: "remote", URL: "wss://example.com/mcpl?token=sk-from-the-environment", ToolPrefix: "r", NoReconnect: true,
			ReconnectMin: 5 * time.Second, EnabledFeatureSets: []string{"a.*"}, DisabledTools: []string{"rm"}, Subscribe: []string{"*"}},
	})
	f.expect(loaded.Warnings, "mcp.json:5: mcpServers.local.alwaysAllow: this key is not supported, and is ignored")
}

func TestALimitThatCannotBeHonouredIsAMistake(t *testing.T) {
	f := newFolder(t)
	f.write("mcp.json", `{"mcplServers": {
"a": {"command": "a", "scopes": {"files": {"blacklist": ["/etc"]}}},
"b": {"command": "b", "disbaledTools": ["rm"]},
"c": {"command": "c", "disabledTools": ["rm"], "disabledTools": []},
"d": {"type": "sse", "url": "https://example.com/sse"},
"mine": {"command": "e"}}}`)
	f.refuse(`servers_file = "mcp.json"`+"\n"+least+"[servers.mine]\ncommand = \"m\"",
		"mcp.json:2: mcplServers.a.scopes: this key is not supported, and ignoring it could allow more",
		`mcp.json:3: mcplServers.b.disbaledTools: this key is not supported, and ignoring it could allow more than it means to; did you mean "disabledTools"?`,
		"mcp.json:4: mcplServers.c.disabledTools: this key is given twice",
		"mcp.json:5: mcplServers.d.type: the SSE transport is not supported",
		"mcp.json:6: mcplServers.mine: there is already a server with this id")
}

func TestTheOriginalGateFileBecomesRules(t *testing.T) {
	f := newFolder(t)
	f.write("gate.json", `{"default": "defer", "policies": [
{"name": "me", "match": {"scope": ["mcpl:push-event"], "metadataTrue": ["isDM"]}, "behavior": "always", "resets": ["some"]},
{"name": "wait", "match": {"source": "d*", "filter": {"type": "regex", "pattern": "^hi"}}, "behavior": {"debounce": 1500}},
{"name": "slow", "match": {"tagsAny": ["x:*"]}, "behavior": {"rate_limit": {"tokens": 3, "refillIntervalMs": 1000, "keyBy": "channelId"}}},
{"name": "some", "match": {"channel": "c"}, "behavior": {"passive_sample": {"every": 5}}},
{"name": "files", "match": {"mount": "docs"}, "behavior": "always"}]}`)
	const text = least + "[gate]\nfile = \"gate.json\""
	loaded := f.load(text)
	equal(t, loaded.Runtime.Gate.Rules, []gate.Rule{
		{Name: "me", Match: gate.Match{Kinds: []gate.Kind{gate.KindPush}, FlagsAny: []string{"isDM"}}, Action: gate.Always},
		{Name: "wait", Match: gate.Match{Sources: []string{"d*"}, Regexp: "(?i)^hi"}, Action: gate.Debounce, Quiet: 1500 * time.Millisecond},
		{Name: "slow", Match: gate.Match{TagsAny: []string{"x:*"}}, Action: gate.RateLimit, Limit: 3, Per: 3 * time.Second, By: "channel"},
		{Name: "some", Match: gate.Match{Channels: []string{"c"}}, Action: gate.Sample, Every: 5},
		{Name: "default", Action: gate.Skip},
	})
	const resets, mount = "gate.json:2: policies[1].resets: not supported", "gate.json:6: policies[5].match.mount: there are no"
	f.expect(loaded.Warnings, resets, "gate.json:3: policies[2].behavior: in a channel this rule wakes the agent only for messages that address it",
		"gate.json:4: policies[3].behavior: in a channel", "gate.json:5: policies[4].behavior: in a channel", mount)
	f.expect(f.load(text+"\n[policy.config]\nbind.channel = \"always\"\nwake.channel = \"always\"").Warnings, resets, mount)

	f.write("gate.json", `{"policies": [{"match": {"authorId": "1"},
"behavior": {"judge": {}}}]}`)
	f.refuse(text, `gate.json:1: policies[1].match.authorId: this gate lacks`, `gate.json:2: policies[1].behavior.judge: this gate lacks "judge"`)
}

func FuzzNoFileCrashesTheLoader(f *testing.F) {
	full, err := os.ReadFile("testdata/full.toml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(full)
	f.Add([]byte("agents = 1\n[[servers]]\n[gate]\nrules = [1, {match = []}]\nmax_bot_turns = {}"))
	file := filepath.Join(f.TempDir(), "ganglion.toml")
	f.Fuzz(func(t *testing.T, data []byte) {
		loader := config.Loader{LookupEnv: func(string) (string, bool) { return "", false }}
		if _, err := loader.Parse(file, data); err == nil {
			t.Error("a configuration loaded with no provider")
		}
	})
}

func TestPolicyDataIsReadAsPeopleSaveIt(t *testing.T) {
	f := newFolder(t)
	const text = "[models.main]\nprovider = \"test\"\n[agents.a]\n[policy]\ndata = \"rota.json\"\n"
	f.write("rota.json", "\ufeff// the rota\r\n{\"z\": [1.50, \"${X}\",], \"a\": null}")
	equal(t, string(f.load(text).Runtime.Policy.Data), `{"z":[1.50,"${X}"],"a":null}`)
	for data, want := range map[string]string{
		"{\n\"a\": 1,\n\"a\": 2}": "rota.json:2: a: this key is given twice", "{\n'a': 1}": "rota.json:2", " ": "rota.json: the file is empty",
		`"` + strings.Repeat("x", 300<<10) + `"`: "ganglion.toml:5: policy.data: the policy's data has 307202 bytes",
	} {
		f.write("rota.json", data)
		f.refuse(text, want)
	}
}

func TestAHandoverNeedsAnotherAgent(t *testing.T) {
	newFolder(t).refuse("[models.main]\nprovider = \"test\"\n[agents.a]\nhandover = [\"a\", \"b\"]\n",
		"ganglion.toml:4: agents.a.handover: an agent cannot", "ganglion.toml:4: agents.a.handover: there is no [agents.b]")
}
