package mcpl

import (
	"testing"
	"time"
)

func TestValidateNamesEachMistake(t *testing.T) {
	type pairs = map[string]string
	for cause, s := range map[string]Server{
		"needs an id":              {Command: "c"},
		"control characters":       {ID: "a\n", Command: "c"},
		"needs a command or a url": {ID: "a"},
		"not both":                 {ID: "a", Command: "c", URL: "ws://127.0.0.1"},
		"must begin with":          {ID: "a", URL: "ftp://127.0.0.1"},
		"args and env need":        {ID: "a", URL: "ws://127.0.0.1", Args: []string{"-v"}},
		"headers need a url":       {ID: "a", Command: "c", Headers: pairs{"A": "b"}},
		"not a variable's name":    {ID: "a", Command: "c", Env: pairs{"A=B": "c"}},
		"not a header's name":      {ID: "a", URL: "ws://127.0.0.1", Headers: pairs{"A B": "c"}},
		"the value of A":           {ID: "a", URL: "ws://127.0.0.1", Headers: pairs{"A": "b\n"}},
		`protocol "1"`:             {ID: "a", Command: "c", Protocol: "1"},
		"may not be negative":      {ID: "a", Command: "c", RequestTimeout: -1},
		"exceeds the longest":      {ID: "a", Command: "c", ReconnectMin: time.Hour, ReconnectMax: time.Second},
		`"chanels" names no`:       {ID: "a", Command: "c", Deny: []string{"chanels"}},
	} {
		says(t, s.Validate(), cause)
	}
	must(t, Server{ID: "a", Command: "c", Allow: []string{"inferenceRequest"}, Deny: []string{"channels.*"}}.Validate())
}

func TestSettingsShareNoMemoryWithTheCaller(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.DisabledTools = []string{"touch"}
		f.connect().DisabledTools[0] = "look"
		list(t, r.toolNames(), "chat--look")
		same(t, f.update(), UpdateAdjusted)
	})
}

func TestSecretsAreLeftOutOfErrorsAndWarnings(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		f := r.fake("chat")
		f.Command, f.URL = "", "wss://ann:pass-word@127.0.0.1/mcpl?key=in-the-query"
		f.Headers = map[string]string{"Authorization": "Bearer in-a-header"}
		const leak = `"error":{"code":1,"message":"bad: pass-word in-the-query in-a-header"}`
		f.on("tools/list", leak)
		f.on("tools/call", leak)
		contains(t, f.connect().warnings(), "bad: [redacted] [redacted] [redacted]")
		_, err := r.CallTool(r.ctx, "chat", ToolCall{Name: "look"})
		says(t, err, "bad: [redacted] [redacted] [redacted]")
		same(t, f.status().URL, "wss://127.0.0.1")
	})
}
