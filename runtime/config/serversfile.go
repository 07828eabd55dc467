package config

import (
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/joho/godotenv"

	"github.com/ganglion-rt/ganglion/mcpl"
)

// readServersFile reads the servers of another host's JSON. The rest of such a file is that host's own business.
func readServersFile(root *table, taken map[string]bool) []mcpl.Server {
	sections := []string{"mcpServers", "mcplServers"}
	if !slices.ContainsFunc(sections, root.has) {
		root.fail("", "the file has neither mcpServers nor mcplServers")
	}
	var servers []mcpl.Server
	off := append(root.list("disabledMcpServers"), root.list("disabledMcpjsonServers")...)
	for _, section := range sections {
		root.each(section, func(id string, t *table) {
			if t.flag("disabled", false) || !t.flag("enabled", true) || slices.Contains(off, id) {
				return
			}
			if taken[id] {
				t.fail("", "there is already a server with this id")
			}
			taken[id] = true
			before := len(t.problems)
			s := readForeignServer(id, t)
			validate(t, s, before)
			servers = append(servers, s)
		})
	}
	return servers
}

func readForeignServer(id string, t *table) mcpl.Server {
	s := readLaunch(id, t, "cwd")
	s.NoReconnect = !t.flag("reconnect", true)
	s.ReconnectMin, s.ReconnectMax = t.milliseconds("reconnectIntervalMs"), t.milliseconds("reconnectMaxIntervalMs")
	s.RequestTimeout = t.milliseconds("requestTimeoutMs")
	s.ToolPrefix = t.text("toolPrefix")
	s.EnabledFeatureSets, s.DisabledFeatureSets = t.filter("enabledFeatureSets", "disabledFeatureSets")
	s.EnabledTools, s.DisabledTools = t.filter("enabledTools", "disabledTools")
	s.Deny = capabilities(t, "disabledCapabilities")
	readSubscription(t, &s)
	readEnvFile(t, &s)
	readToken(t, &s)
	for _, key := range []string{"type", "transport"} {
		switch t.choice(key, "stdio", "http", "streamable-http", "streamableHttp", "ws", "websocket", "sse") {
		case "sse":
			t.fail(key, "the SSE transport is not supported; use the server's Streamable HTTP address, with type \"http\"")
		case "stdio":
			t.require("command")
		}
	}
	t.has("description")
	for _, key := range t.unread() {
		passOver(t, key)
	}
	return s
}

func (t *table) milliseconds(key string) time.Duration {
	const tenYears = 10 * 365 * 24 * time.Hour
	return min(time.Duration(t.count(key)), tenYears/time.Millisecond) * time.Millisecond
}

func readSubscription(t *table, s *mcpl.Server) {
	const key = "channelSubscription"
	if _, isList := asList(t.values[key]); isList {
		s.Subscribe = t.list(key)
	} else if t.choice(key, "auto", "manual") == "auto" {
		s.Subscribe = []string{"*"}
	}
}

func readEnvFile(t *table, s *mcpl.Server) {
	file, data, ok := t.contents("envFile", maxTextBytes)
	if !ok {
		return
	}
	text, _ := t.newDocument(file).decode(data)
	env, err := godotenv.Unmarshal(text)
	if err != nil {
		t.fail("envFile", "%s must hold lines of NAME=VALUE", file) // the parser's own words would quote it
		return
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
	harmlessKeys = []string{"alwaysAllow", "autoApprove", "allowHostCommands", "inheritEnv", "access", "trust"}
	limitingKey  = regexp.MustCompile(`(?i)allow|den(y|ied)|block|disable|enable|exclu|inclu|only|scope|grant|permi|` +
		`sandbox|restrict|forbid|filter|limit|capabilit|list$|^tools$|approv|confirm|trigger|wake|roots|polic`)
)

// passOver names a key that cannot be honoured. It is a mistake when it may hold a limit, which would be lost.
func passOver(t *table, key string) {
	near := nearest(key, t.known)
	var guess string
	if near != "" {
		guess = suggest(key, t.known)
	}
	if !slices.Contains(harmlessKeys, key) && (limitingKey.MatchString(key) || limitingKey.MatchString(near)) {
		t.fail(key, "this key is not supported, and ignoring it could allow more than it means to%s", guess)
	} else {
		t.warn(key, "this key is not supported, and is ignored%s", guess)
	}
}
