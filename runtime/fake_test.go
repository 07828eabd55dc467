package runtime_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl"
)

type object = map[string]any

// A fake is an MCPL chat server on loopback, with the channels dm1, dm2, general and random.
type fake struct {
	mcpl.Server
	t      testing.TB
	frames tape[gjson.Result] // from the host
	links  tape[*link]        // each connection, once its channels are registered

	mu       sync.Mutex
	handlers map[string]func(params gjson.Result) (result object, ok bool) // no answer is given when both are zero
	down     bool
}

type link struct {
	conn    *websocket.Conn
	gone    chan struct{}
	answers sync.Map
}

func newFake(t testing.TB, id string) *fake {
	f := &fake{t: t, handlers: map[string]func(gjson.Result) (object, bool){}}
	f.answer("initialize", object{"protocolVersion": "2025-11-25", "capabilities": object{
		"tools": object{}, "experimental": object{"mcpl": object{
			"version": "0.5", "pushEvents": true, "inferenceRequest": true,
			"channels": object{"register": true, "lifecycle": true, "publish": true, "incoming": true},
			"featureSets": object{"chat": object{"description": "Chat", "uses": []string{
				"channels.incoming", "channels.lifecycle", "channels.publish", "channels.register", "pushEvents", "tools",
			}}, "think": object{"description": "Think", "uses": []string{"inferenceRequest"}}},
		}},
	}})
	f.answer("featureSets/update", object{"accepted": true})
	f.answer("tools/list", object{"tools": []object{}})
	f.answer("channels/publish", object{"delivered": true})
	f.answer("channels/open", object{})
	f.answer("channels/close", object{"closed": true})
	server := httptest.NewServer(http.HandlerFunc(f.serve))
	t.Cleanup(server.Close)
	f.Server = mcpl.Server{
		ID: id, URL: "ws" + strings.TrimPrefix(server.URL, "http"), ReconnectMin: 10 * time.Millisecond, ReconnectMax: 50 * time.Millisecond,
	}
	return f
}

// server configures a fake, which connects at the start.
func (r *rig) server(id string) *fake {
	f := newFake(r.t, id)
	r.config.Servers = append(r.config.Servers, f.Server)
	return f
}

func (f *fake) handle(method string, handler func(gjson.Result) (object, bool)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.handlers[method] = handler
}

func (f *fake) answer(method string, result object) {
	f.handle(method, func(gjson.Result) (object, bool) { return result, true })
}

func (f *fake) setDown(down bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.down = down
}

func (f *fake) serve(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	down := f.down
	f.mu.Unlock()
	if down {
		http.Error(w, "down", http.StatusServiceUnavailable)
		return
	}
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	conn.SetReadLimit(-1)
	l := &link{conn: conn, gone: make(chan struct{})}
	defer close(l.gone)
	defer l.hangUp()
	var register sync.Once
	for {
		_, data, err := conn.Read(background)
		if err != nil {
			return
		}
		frame := gjson.ParseBytes(data)
		f.take(l, frame)
		if frame.Get("method").Str == "featureSets/update" {
			register.Do(func() { go f.register(l) })
		}
	}
}

func (f *fake) take(l *link, frame gjson.Result) {
	method, id := frame.Get("method").Str, frame.Get("id")
	if answers, asked := l.answers.Load(id.Str); method == "" && asked {
		answers.(chan gjson.Result) <- frame
		return
	}
	f.frames.add(frame)
	f.mu.Lock()
	handler := f.handlers[method]
	f.mu.Unlock()
	if !id.Exists() {
		return
	}
	if handler == nil {
		l.send(object{"id": json.RawMessage(id.Raw), "error": object{"code": -32601, "message": "no such method"}})
	} else if result, ok := handler(frame.Get("params")); ok {
		l.send(object{"id": json.RawMessage(id.Raw), "result": result})
	} else if result != nil {
		l.send(object{"id": json.RawMessage(id.Raw), "error": result})
	}
}

func (f *fake) register(l *link) {
	var channels []object
	for _, id := range []string{"dm1", "dm2", "general", "random"} {
		channels = append(channels, object{"id": id, "type": "test", "label": id, "direction": "bidirectional",
			"metadata": object{"is_im": strings.HasPrefix(id, "dm")}})
	}
	if answer, _ := l.call("channels/register", object{"channels": channels}); answer.Get("result").Exists() {
		f.links.add(l)
	}
}

func (l *link) hangUp() { _ = l.conn.CloseNow() }

func (l *link) send(frame object) {
	frame["jsonrpc"] = "2.0"
	data, _ := json.Marshal(frame)
	ctx, cancel := context.WithTimeout(background, patience)
	defer cancel()
	_ = l.conn.Write(ctx, websocket.MessageText, data)
}

func (l *link) call(method string, params object) (gjson.Result, error) {
	id, answers := rand.Text(), make(chan gjson.Result, 1)
	l.answers.Store(id, answers)
	defer l.answers.Delete(id)
	l.send(object{"id": id, "method": method, "params": params})
	select {
	case answer := <-answers:
		return answer, nil
	case <-l.gone:
		if len(answers) > 0 {
			return <-answers, nil
		}
		return gjson.Result{}, errors.New("the connection is gone")
	case <-time.After(patience):
		return gjson.Result{}, errors.New("no answer")
	}
}

// link waits for a first connection, and returns the latest.
func (f *fake) link() *link {
	f.t.Helper()
	f.links.nth(f.t, 1)
	links := f.links.all()
	return links[len(links)-1]
}

// accepted sends a request that must succeed, and returns its result.
func (f *fake) accepted(method string, params object) gjson.Result {
	f.t.Helper()
	answer, err := f.link().call(method, params)
	if err != nil || !answer.Get("result").Exists() || strings.Contains(answer.Raw, `"accepted":false`) {
		f.t.Fatalf("%s: %s %v", method, answer.Raw, err)
	}
	return answer.Get("result")
}

func textBlocks(text string) []object { return []object{{"type": "text", "text": text}} }

// incoming is a message whose id is its text. It is a mention if that begins with @.
func incoming(channel, text string) object {
	tags := []string{"chat:ambient"}
	if strings.HasPrefix(text, "@") {
		tags = []string{"chat:mention"}
	}
	return object{"channelId": channel, "messageId": text, "author": object{"id": "u1", "name": "user"}, "content": textBlocks(text), "tags": tags}
}

func (f *fake) deliver(messages ...object) gjson.Result {
	f.t.Helper()
	return f.accepted("channels/incoming", object{"messages": messages}).Get("results")
}

func (f *fake) say(channel, text string) {
	f.t.Helper()
	f.deliver(incoming(channel, text))
}

func (f *fake) await(n int, method string) gjson.Result {
	f.t.Helper()
	return f.frames.await(f.t, n, func(frame gjson.Result) bool { return frame.Get("method").Str == method }).Get("params")
}

func (f *fake) count(method string) int {
	return len(f.frames.where(func(frame gjson.Result) bool { return frame.Get("method").Str == method }))
}

// reply waits for a publish that holds text, and returns all of its text.
func (f *fake) reply(text string) string {
	f.t.Helper()
	return f.frames.await(f.t, 1, func(frame gjson.Result) bool {
		return frame.Get("method").Str == "channels/publish" && strings.Contains(frame.Get("params.content.0.text").Str, text)
	}).Get("params.content.0.text").Str
}
