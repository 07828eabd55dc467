package config

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/ganglion-rt/ganglion/mcpl"
)

func (l *Loader) readServers(root *table, dataDir string) []mcpl.Server {
	var servers []mcpl.Server
	taken := map[string]bool{}
	root.each("servers", func(id string, t *table) {
		if !t.flag("enabled", true) {
			t.know(t.names()) // unread, so that its variables need not be set
			return
		}
		before := t.failures
		s := readServer(id, t)
		if t.has("builtin") {
			l.readBuiltin(t, &s, dataDir, root.values["cluster"] != nil)
		}
		validate(t, s, before)
		servers, taken[id] = append(servers, s), true
	})
	if file, ok := root.openJSON("servers_file"); ok {
		servers = append(servers, readServersFile(file, taken)...)
	}
	return servers
}

func readServer(id string, t *table) mcpl.Server {
	s := readLaunch(id, t, launchKeys{dir: "dir", env: "env", url: "url"})
	s.Protocol = t.text("protocol")
	s.OAuth = readOAuth(t.table("oauth"))
	s.NoReconnect = !t.flag("reconnect", true)
	s.ReconnectMin, s.ReconnectMax = t.duration("reconnect_min"), t.duration("reconnect_max")
	s.RequestTimeout = t.duration("request_timeout")
	s.Allow, s.Deny = capabilities(t, "allow"), capabilities(t, "deny")
	s.Strict = t.flag("strict", false)
	s.EnabledFeatureSets, s.DisabledFeatureSets = t.filter("enabled_feature_sets", "disabled_feature_sets")
	s.EnabledTools, s.DisabledTools = t.filter("enabled_tools", "disabled_tools")
	s.EnabledChannels, s.DisabledChannels = t.filter("enabled_channels", "disabled_channels")
	s.ToolPrefix = t.text("tool_prefix")
	s.Subscribe = t.list("subscribe")
	s.Stream = t.flag("stream", false)
	s.NoAcknowledge = !t.flag("acknowledge", true)
	s.HostCommands = t.flag("host_commands", false)
	s.KeepCursors = t.flag("keep_cursors", false)
	s.InferenceTokensPerDay = t.count("inference_tokens_per_day")
	return s
}

func readOAuth(t *table) mcpl.OAuth {
	return mcpl.OAuth{
		ClientID: strings.TrimSpace(t.text("client_id")), ClientSecret: t.secret("client_secret"),
		Scopes: t.list("scopes"), RedirectURL: t.text("redirect_url"),
	}
}

// launchKeys are the names of the keys that hosts spell differently.
type launchKeys struct{ dir, env, url string }

// readLaunch reads the keys that TOML and other hosts' JSON share. A child starts in the folder of the file that
// names it, so that its relative arguments mean the same wherever the host is started.
func readLaunch(id string, t *table, keys launchKeys) mcpl.Server {
	s := mcpl.Server{
		ID:      id,
		Command: t.home("command", t.text("command")),
		Args:    t.list("args"),
		Env:     t.secretPairs(keys.env),
		Dir:     t.path(keys.dir),
		URL:     t.text(keys.url),
		Headers: t.secretPairs("headers"),
	}
	t.keepURLSecrets(s.URL)
	for i, arg := range s.Args {
		s.Args[i] = t.home("args", arg)
		t.guardURLUser(arg)
	}
	t.secrets.Args(s.Args)
	if s.Command != "" {
		s.Dir = cmp.Or(s.Dir, t.dir)
		if filepath.Base(s.Command) != s.Command {
			s.Command = t.absolute(s.Command)
		}
	}
	return s
}

// capabilities reads capability paths, and checks each by itself so that all the bad ones are named.
func capabilities(t *table, key string) []string {
	paths := t.list(key)
	for _, path := range paths {
		if err := (mcpl.Server{ID: "s", Command: "c", Deny: []string{path}}).Validate(); err != nil {
			t.fail(key, "%q is not a capability path%s", path, suggest(path, capabilityPaths))
		}
	}
	return paths
}

// capabilityPaths serve only to suggest a spelling. Package mcpl says what is valid.
var capabilityPaths = []string{
	"tools", "pushEvents", "modelInfo", "inferenceLifecycle", "inferenceRequest", "inferenceRequest.streaming", "channels",
	"channels.register", "channels.lifecycle", "channels.incoming", "channels.publish", "channels.acknowledge",
	"channels.streaming", "channels.typing", "contextHooks", "contextHooks.beforeInference",
	"contextHooks.beforeInference.observe", "contextHooks.beforeInference.inject",
	"contextHooks.beforeInference.inject.system", "contextHooks.beforeInference.inject.beforeUser",
	"contextHooks.beforeInference.inject.afterUser",
}

// validate checks a server as a whole, unless its keys have shown mistakes since there were before of them.
func validate(t *table, s mcpl.Server, before int) {
	switch {
	case t.values["builtin"] == nil && !t.has("command") && !t.has("url") && t.values["serverUrl"] == nil && t.values["httpUrl"] == nil:
		t.fail("", "a server needs a command or a url")
	case t.failures == before:
		t.failEach(s.Validate())
	}
}
