package protocol

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

type object = harness.Object

// A chat is a server that coalesces. Each event's id is its text, and its subject has the key "k".
type chat struct {
	*harness.Server
	t *testing.T
}

func (c chat) call(method string, params object) gjson.Result {
	c.t.Helper()
	answer, err := c.Call(method, params)
	harness.Must(c.t, err)
	return answer
}

func wish(flags []string) object {
	w := object{"key": "k"}
	for _, flag := range flags {
		w[flag] = true
	}
	return w
}

// incoming sends a version of one message by channels/incoming, and returns the outcome.
func (c chat) incoming(channel, text string, flags ...string) string {
	c.t.Helper()
	m := harness.Message(channel, "m1", text)
	maps.Copy(m, object{"eventId": text, "coalesce": wish(flags)})
	answer := c.call("channels/incoming", object{"messages": []object{m}})
	return cmp.Or(answer.Get("result.results.0.coalesce.outcome").Str, answer.Raw)
}

// push sends a version by push/event, scoped to a channel unless that is empty, and returns the outcome.
func (c chat) push(channel, text string, flags ...string) string {
	c.t.Helper()
	w := wish(flags)
	event := object{"featureSet": "chat", "eventId": cmp.Or(text, "empty"), "coalesce": w, "payload": object{"content": text}}
	if channel != "" {
		w["channelId"], event["tags"] = channel, harness.Message(channel, "", text)["tags"]
	}
	if w["deferred"] != nil {
		w["data"] = "data of " + text
	}
	answer := c.call("push/event", event)
	return cmp.Or(answer.Get("result.coalesce.outcome").Str, answer.Raw)
}

// renderIDs has each batch rendered as the ids of its notices.
func (c chat) renderIDs() {
	c.Handle("push/render", func(p gjson.Result) (object, error) {
		return object{"content": harness.Text("rendered " + p.Get("notices.#.eventId").Raw)}, nil
	})
}

// A host is the CLI, with a model that answers a message ending in "wait" only when it is released.
type host struct {
	*harness.Host
	chat
	release func()
}

func newHost(t *testing.T) host {
	t.Parallel()
	h, released := harness.New(t), make(chan struct{})
	h.Set("agents.assistant.steer", false) // or an occupied turn might take in what is to stay unread
	h.Model.Script(func(r harness.Request) harness.Answer {
		if slices.ContainsFunc(r.Heard(), func(text string) bool { return strings.HasSuffix(text, "wait") }) {
			select {
			case <-released:
			case <-r.Done:
			}
		}
		return harness.Acknowledge(r)
	})
	return host{h, chat{h.Chat, t}, sync.OnceFunc(func() { close(released) })}
}

// occupy keeps a channel's conversation in a turn until the release, so that what follows stays unread.
func (h host) occupy(channel string) {
	h.t.Helper()
	h.Say(channel, "@wait")
	h.awaitModel("@wait")
}

func (h host) awaitModel(text string) harness.Request {
	h.t.Helper()
	harness.Await(h.t, "the model to see "+text, func() bool { return len(h.Model.Saw(text)) > 0 })
	return h.Model.Saw(text)[0]
}

// flush takes a turn on a channel, and returns all that its conversation has read by then.
func (h host) flush(channel string) string {
	h.t.Helper()
	text := "@flush " + strings.Repeat("!", 1+len(h.Replies(channel))) + channel
	h.Say(channel, text)
	h.Reply(channel, text)
	return h.Model.Saw(text)[0].Get("messages").Raw
}

func (h host) neverSeen(texts ...string) {
	h.t.Helper()
	for _, text := range texts {
		if seen := h.Model.Saw(text); len(seen) > 0 {
			h.t.Errorf("the model saw %q in %s", text, seen[0].Get("messages"))
		}
	}
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

// once expects text to hold each part exactly once, in their order.
func once(t *testing.T, text string, parts ...string) {
	t.Helper()
	last := -1
	for _, part := range parts {
		at := strings.Index(text, part)
		if strings.Count(text, part) != 1 || at < last {
			t.Errorf("%q should be once, and in its place, in %s", part, text)
		}
		last = at
	}
}
