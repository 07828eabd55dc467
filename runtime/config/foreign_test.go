package config_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
)

func TestAnEditorsFileIsReadAsTheEditorReadsIt(t *testing.T) {
	for editor, section := range map[string]string{".vscode": "servers", ".cursor": "mcpServers"} {
		f := newFolder(t)
		equal(t, os.Mkdir(filepath.Join(f.dir, editor), 0o700), nil)
		f.write(".env", "PASSWORD=pa$SWORD\nHOST=db\nURL=\"${HOST}/${ELSEWHERE}\"\n")
		f.write(editor+"/mcp.json", `{"`+section+`": {
  "a": {"type": "local", "command": "bin/a", "args": ["${workspaceFolder}${/}x"], "envFile": ".env", "tools": ["*"], "timeout": 90},
  "b": {"serverUrl": "https://example.com/mcp", "includeTools": ["read"], "excludeTools": ["rm"], "timeout": 600000, "version": "1"},
}}`)
		loaded := f.load(`servers_file = "` + editor + `/mcp.json"` + "\n" + least)
		equal(t, loaded.Runtime.Servers, []mcpl.Server{
			{ID: "a", Command: f.dir + "/bin/a", Args: []string{f.dir + "/x"}, Dir: f.dir, EnabledTools: []string{"*"}, RequestTimeout: 90 * time.Second,
				Env: map[string]string{"PASSWORD": "pa$SWORD", "HOST": "db", "URL": "db/${ELSEWHERE}"}},
			{ID: "b", URL: "https://example.com/mcp", EnabledTools: []string{"read"}, DisabledTools: []string{"rm"}, RequestTimeout: 10 * time.Minute},
		})
		f.expect(loaded.Warnings, editor+"/mcp.json:3: "+section+".b.timeout: too large to be seconds, so it is read as milliseconds: 10m0s")
	}
}

func TestWhatAnEditorWouldAskForComesFromAVariableOrItsDefault(t *testing.T) {
	f := newFolder(t)
	const text = `servers_file = "settings.json"` + "\n" + least
	file := func(args string) {
		f.write("settings.json", `{"mcp": {"inputs": [{"id": "nested", "password": true}, {"id": "the.region", "default": "eu"}],
"servers": {"a": {"command": "a", "args": [`+args+`]}}}}`)
	}
	file(`"${input:nested}", "${input:the.region}"`)
	c := f.load(text).Runtime
	equal(t, [][]string{c.Servers[0].Args, c.Secrets}, [][]string{{"${KEY}", "eu"}, {"${KEY}"}})
	file(`"${input:api-key}", "${config:python.path}"`)
	f.refuse(text, "settings.json:2: mcp.servers.a.args: an editor would ask for ${input:api-key}; give it in the variable API_KEY",
		"settings.json:2: mcp.servers.a.args: only an editor can give ${config:python.path} a value")
}
