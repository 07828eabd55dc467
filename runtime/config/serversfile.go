package config

import (
	"cmp"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/joho/godotenv"

	"github.com/ganglion-rt/ganglion/internal/spelling"
	"github.com/ganglion-rt/ganglion/mcpl"
)

// editorFolders hold a project's settings for one host, which starts its servers in the project's own folder.
var editorFolders = []string{".cursor", ".vscode", ".roo", ".gemini"}

// readServersFile reads the servers of another host's JSON. The rest of such a file is that host's own business.
func readServersFile(file *table, taken map[string]bool) []mcpl.Server {
	if slices.Contains(editorFolders, filepath.Base(file.dir)) {
		file.dir = filepath.Dir(file.dir)
		file.variables.workspace = file.dir
	}
	root, sections := serverSections(file)
	off := map[string]bool{}
	for _, id := range append(root.list("disabledMcpServers"), root.list("disabledMcpjsonServers")...) {
		off[id] = true
	}
	var servers []mcpl.Server
	for _, section := range sections {
		root.each(section, func(id string, t *table) {
			if t.flag("disabled", false) || !t.flag("enabled", true) || off[id] {
				return
			}
			if taken[id] {
				t.fail("", "there is already a server with this id")
			}
			taken[id] = true
			before := t.failures
			s := readForeignServer(id, t)
			validate(t, s, before)
			servers = append(servers, s)
		})
	}
	return servers
}

// serverSections finds the keys that hold servers, and the table that they are in.
func serverSections(root *table) (*table, []string) {
	sections := []string{"mcpServers", "mcplServers"}
	if slices.ContainsFunc(sections, root.has) {
		if servers, _ := root.values["servers"].(map[string]any); len(servers) > 0 {
			root.warn("servers", "ignored, since the file also has mcpServers or mcplServers")
		}
		return root, sections
	}
	if !root.has("servers") && root.has("mcp") { // VS Code's settings.json
		root = root.table("mcp")
	}
	if !root.has("servers") {
		root.fail("", "the file has none of mcpServers, mcplServers and servers")
	}
	root.variables.inputs = map[string]input{}
	for _, row := range root.rows("inputs") {
		fallback, hasFallback := row.values["default"].(string)
		root.variables.inputs[row.text("id")] = input{fallback, hasFallback, row.values["password"] == true}
	}
	return root, []string{"servers"}
}

// otherNames are what other hosts call our keys.
var otherNames = [][2]string{
	{"serverUrl", "url"}, {"httpUrl", "url"}, {"environment", "env"}, {"workingDirectory", "cwd"},
	{"tools", "enabledTools"}, {"includeTools", "enabledTools"}, {"excludeTools", "disabledTools"},
}

// keyFor returns the name under which a server has one of our keys.
func keyFor(t *table, ours string) string {
	given := ours
	for _, names := range otherNames {
		switch other := names[0]; {
		case names[1] != ours || !t.has(other):
		case t.has(given):
			t.fail(other, "this means the same as %s; give only one", given)
		default:
			given = other
		}
	}
	return given
}

func readForeignServer(id string, t *table) mcpl.Server {
	s := readLaunch(id, t, launchKeys{dir: keyFor(t, "cwd"), env: keyFor(t, "env"), url: keyFor(t, "url")})
	s.NoReconnect = !t.flag("reconnect", true)
	s.ReconnectMin, s.ReconnectMax = t.milliseconds("reconnectIntervalMs"), t.milliseconds("reconnectMaxIntervalMs")
	s.RequestTimeout = cmp.Or(t.milliseconds("requestTimeoutMs"), readTimeout(t))
	s.ToolPrefix = t.text("toolPrefix")
	s.EnabledFeatureSets, s.DisabledFeatureSets = t.filter("enabledFeatureSets", "disabledFeatureSets")
	s.EnabledTools, s.DisabledTools = t.filter(keyFor(t, "enabledTools"), keyFor(t, "disabledTools"))
	s.Deny = capabilities(t, "disabledCapabilities")
	readSubscription(t, &s)
	readEnvFile(t, &s)
	readToken(t, &s)
	for _, key := range []string{"type", "transport", "transportType"} {
		switch t.choice(key, "stdio", "local", "http", "remote", "streamable-http", "streamable_http", "streamableHttp", "ws", "websocket", "sse") {
		case "sse":
			t.fail(key, "the SSE transport is not supported; use the server's Streamable HTTP address, with type \"http\"")
		case "stdio", "local":
			t.require("command")
		}
	}
	t.know([]string{"description", "name", "gallery", "version"}) // they only describe it
	for _, key := range t.unread() {
		passOver(t, key)
	}
	return s
}

func (t *table) milliseconds(key string) time.Duration {
	const tenYears = 10 * 365 * 24 * time.Hour
	return min(time.Duration(t.count(key)), tenYears/time.Millisecond) * time.Millisecond
}

// readTimeout reads seconds. The hosts that count so take an hour at most, and the others count milliseconds.
func readTimeout(t *table) time.Duration {
	const key, mostSeconds = "timeout", 3600
	seconds := t.quantity(key, "a number of seconds", 0)
	if seconds <= mostSeconds {
		return time.Duration(seconds * float64(time.Second))
	}
	timeout := t.milliseconds(key)
	t.warn(key, "too large to be seconds, so it is read as milliseconds: %v", timeout)
	return timeout
}

func readSubscription(t *table, s *mcpl.Server) {
	const key = "channelSubscription"
	if _, isList := asList(t.values[key]); isList {
		s.Subscribe = t.list(key)
	} else if t.choice(key, "auto", "manual") == "auto" {
		s.Subscribe = []string{"*"}
	}
}

const (
	maxEnvFileBytes = 256 << 10
	// envFileCost is how many times its size a file of variables may take, for each server that names it.
	envFileCost = 16
)

// hideDollars keeps the parser from expanding what follows a $, which in a password is just text. No text has a NUL.
var hideDollars = strings.NewReplacer(`\$`, "\x00", "$", "\x00")

func readEnvFile(t *table, s *mcpl.Server) {
	const key = "envFile"
	file, text, ok := t.textOf(key, maxEnvFileBytes)
	if !ok || !t.bring(key, envFileCost*len(text)) {
		return
	}
	written, err := godotenv.Unmarshal(hideDollars.Replace(text))
	if err != nil {
		t.fail(key, "%s must hold lines of NAME=VALUE", file) // the parser's own words would quote it
		return
	}
	for name, value := range written {
		written[name] = strings.ReplaceAll(value, "\x00", "$")
	}
	env := make(map[string]string, len(written))
	for name, value := range written {
		env[name] = variable.ReplaceAllStringFunc(value, func(reference string) string {
			if other, ok := written[reference[len("${"):len(reference)-len("}")]]; ok && t.bring(key, len(other)) {
				return other
			}
			return reference
		})
	}
	t.secrets.Pairs(env)
	t.guarded = slices.AppendSeq(t.guarded, maps.Values(env))
	maps.Copy(env, s.Env)
	s.Env = env
}

// readToken sends a token as the original framework does: in a WebSocket's query, or else as a bearer token.
func readToken(t *table, s *mcpl.Server) {
	token := t.secret("token")
	u, err := url.Parse(s.URL)
	switch {
	case token == "" || err != nil:
	case s.URL == "":
		t.warn("token", "ignored, since the server has no url")
	case strings.HasPrefix(u.Scheme, "http"):
		if s.Headers == nil {
			s.Headers = map[string]string{}
		}
		s.Headers["Authorization"] = "Bearer " + token
	default:
		query := u.Query()
		query.Set("token", token)
		u.RawQuery = query.Encode()
		s.URL = u.String()
	}
}

var (
	// Keys that only add or loosen something, although their names sound like limits.
	harmlessKeys = []string{"alwaysAllow", "autoApprove", "allowHostCommands", "inheritEnv", "access", "trust", "dev"}
	limitingKey  = regexp.MustCompile(`(?i)allow|den(y|ied)|block|disable|enable|exclu|inclu|only|scope|grant|permi|` +
		`sandbox|restrict|forbid|filter|limit|capabilit|list$|^tools$|approv|confirm|trigger|wake|roots|polic`)
)

// passOver names a key that cannot be honoured. It is a mistake when it may hold a limit, which would be lost.
func passOver(t *table, key string) {
	near := spelling.Nearest(key, t.known.first)
	var guess suggestion
	if near != "" {
		guess = suggest(key, t.known.first)
	}
	if !slices.Contains(harmlessKeys, key) && (limitingKey.MatchString(key) || limitingKey.MatchString(near)) {
		t.fail(key, "this key is not supported, and ignoring it could allow more than it means to%s", guess)
	} else {
		t.warn(key, "this key is not supported, and is ignored%s", guess)
	}
}
