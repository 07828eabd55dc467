package harness

import (
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// Text returns content blocks that hold text.
func Text(text string) []Object { return []Object{{"type": "text", "text": text}} }

// Always returns a handler with one answer.
func Always(result Object) Handler { return func(gjson.Result) (Object, error) { return result, nil } }

// Manifest returns a server's answer to initialize, for a test to change.
func Manifest() Object {
	return Object{
		"protocolVersion": "2025-11-25",
		"serverInfo":      Object{"name": "scripted", "version": "1"},
		"capabilities": Object{"tools": Object{}, "experimental": Object{"mcpl": Object{
			"version": "0.5", "pushEvents": true,
			"channels": Object{"register": true, "lifecycle": true, "publish": true, "incoming": true},
			"featureSets": Object{"chat": Object{"description": "Chat", "rollback": true, "uses": []string{
				"channels.incoming", "channels.lifecycle", "channels.publish", "channels.register", "pushEvents", "tools",
			}}},
		}}},
	}
}

func (s *Server) chatHandlers() map[string]Handler {
	return map[string]Handler{
		"initialize":         Always(Manifest()),
		"featureSets/update": Always(Object{"accepted": true}),
		"ping":               Always(Object{}),
		"tools/list":         Always(Object{"tools": []Object{}}),
		"channels/list":      func(gjson.Result) (Object, error) { return s.descriptors(), nil },
		"channels/open": func(p gjson.Result) (Object, error) {
			return Object{"channel": descriptor(p.Get("channelId").Str)}, nil
		},
		"channels/close":   Always(Object{"closed": true}),
		"channels/publish": Always(Object{"delivered": true}),
	}
}

// Tool gives the server one tool, in place of any other.
func (s *Server) Tool(name string, run func(arguments gjson.Result) string) {
	s.Handle("tools/list", Always(Object{"tools": []Object{{"name": name, "inputSchema": Object{"type": "object"}}}}))
	s.Handle("tools/call", func(p gjson.Result) (Object, error) { return Object{"content": Text(run(p.Get("arguments")))}, nil })
}

// SetChannels sets the channels that the next process registers. Those whose ids begin with "dm" are direct messages.
func (s *Server) SetChannels(ids ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.channels = ids
}

func descriptor(id string) Object {
	return Object{
		"id": id, "type": "test", "label": id, "direction": "bidirectional", "metadata": Object{"is_im": strings.HasPrefix(id, "dm")},
	}
}

func (s *Server) descriptors() Object {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := []Object{}
	for _, id := range s.channels {
		list = append(list, descriptor(id))
	}
	return Object{"channels": list}
}

func (s *Server) register(l *link) {
	_, err := s.call(l, "channels/register", s.descriptors())
	s.mu.Lock()
	defer s.mu.Unlock()
	l.registered = err == nil
}

// Message returns a human's message. It mentions the agent when its text begins with @.
func Message(channel, id, text string) Object {
	tag := "chat:ambient"
	if strings.HasPrefix(channel, "dm") {
		tag = "chat:dm"
	} else if strings.HasPrefix(text, "@") {
		tag = "chat:mention"
	}
	return Object{
		"channelId": channel, "messageId": id, "author": Object{"id": "u1", "name": "user"},
		"timestamp": time.Now().Format(time.RFC3339), "content": Text(text), "tags": []string{tag, "chat:from-human"},
	}
}

// Deliver sends messages in one request, and returns nil when the host has acknowledged them all.
func (s *Server) Deliver(messages ...Object) error {
	answer, err := s.Call("channels/incoming", Object{"messages": messages})
	if err == nil && len(answer.Get("result.results.#(accepted==true)#").Array()) != len(messages) {
		err = fmt.Errorf("the host refused: %s", answer.Raw)
	}
	return err
}

// Say delivers one [Message], which must be acknowledged, and returns its id.
func (s *Server) Say(channel, text string) string {
	s.t.Helper()
	id := "m-" + strings.ToLower(rand.Text()[:10])
	Must(s.t, s.Deliver(Message(channel, id, text)))
	return id
}

// Replies returns the texts that the host has published on a channel.
func (s *Server) Replies(channel string) []string {
	var texts []string
	for _, p := range s.Received("channels/publish") {
		if p.Get("channelId").Str == channel {
			texts = append(texts, p.Get("content.0.text").Str)
		}
	}
	return texts
}

// Reply waits for a reply on a channel that holds text.
func (s *Server) Reply(channel, text string) {
	s.t.Helper()
	Await(s.t, fmt.Sprintf("%q on %s", text, channel), func() bool {
		return slices.ContainsFunc(s.Replies(channel), func(reply string) bool { return strings.Contains(reply, text) })
	})
}
