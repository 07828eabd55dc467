package kittest

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

const patience = 30 * time.Second

// Heard is a message as Ganglion reads it.
type Heard struct {
	dialect.Message
	Text string
	Tags []string
}

// A Host runs a server over pipes, and keeps what it is sent across the server's restarts.
type Host struct {
	t     *testing.T
	def   kit.Definition
	env   map[string]string
	state string
	peer  *jsonrpc.Peer
	stop  func()

	mu       sync.Mutex
	busy     bool
	refusals int
	channels map[string]dialect.Descriptor
	heard    []Heard
	cursors  map[string]string // nil unless the server is to share them
	log      strings.Builder
}

// Start starts a server, which runs until the test ends.
func Start(t *testing.T, def kit.Definition, env map[string]string) *Host {
	h := &Host{t: t, def: def, env: env, state: filepath.Join(t.TempDir(), "state.db"), stop: func() {}}
	t.Cleanup(h.Stop)
	h.Start()
	return h
}

// Start starts the server again, with the state that it left.
func (h *Host) Start() {
	h.t.Helper()
	serverIn, hostOut := io.Pipe()
	hostIn, serverOut := io.Pipe()
	ended, shared := make(chan struct{}), h.cursors != nil
	go func() {
		defer close(ended)
		err := h.def.Serve(context.Background(), kit.Options{
			In: serverIn, Out: serverOut, Log: h, State: h.state, Shared: shared, Getenv: func(name string) string { return h.env[name] },
		})
		if err != nil {
			_, _ = io.WriteString(h, "exit: "+err.Error()) // the log takes everything
		}
		serverIn.CloseWithError(err)
		serverOut.CloseWithError(err)
	}()
	h.mu.Lock()
	h.channels = map[string]dialect.Descriptor{}
	h.mu.Unlock()
	peer := jsonrpc.New(transport.NewLines(hostIn, hostOut), jsonrpc.Handlers{Request: h.receive, Junk: func(line string) {
		h.t.Errorf("the server wrote %q", line)
	}})
	h.peer, h.stop = peer, func() {
		hostOut.CloseWithError(nil)
		select {
		case <-ended:
		case <-time.After(patience):
			h.t.Error("the server did not end with its input")
		}
		peer.Close()
	}
	peer.Start()
	h.Call("initialize", `{}`)
	h.Call("featureSets/update", `{"effectiveCapabilities": ["tools", "channels.register", "channels.incoming", "channels.publish"]}`)
}

// Stop closes the server's input, and waits for it to end.
func (h *Host) Stop() { h.stop() }

// Write takes the server's log.
func (h *Host) Write(p []byte) (int, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.log.Write(p)
}

// Log returns what the server has told the operator, and why it exited.
func (h *Host) Log() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.log.String()
}

// SetBusy has messages refused with a retryable error, or taken again. It returns how many requests were refused so far.
func (h *Host) SetBusy(busy bool) (refusals int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.busy = busy
	return h.refusals
}

func (h *Host) receive(req *jsonrpc.Request) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if req.Method == "channels/incoming" && h.busy {
		h.refusals++
		req.Fail(&jsonrpc.Error{Code: -32000, Message: "busy", Data: json.RawMessage(`{"retryable":true}`)})
		return
	}
	if req.Method == dialect.CursorsMethod {
		req.Reply(h.answerCursors(req.Params))
		return
	}
	descriptors, _ := dialect.Registration(req.Params)
	for _, d := range descriptors {
		h.channels[d.ID] = d
	}
	messages, _ := dialect.Incoming(req.Params)
	for _, m := range messages {
		d, registered := h.channels[m.ChannelID]
		if m.Flaw != nil || !registered {
			h.t.Errorf("a message has the flaw %v, on a channel of which registered is %t", m.Flaw, registered)
		}
		if !slices.ContainsFunc(h.heard, func(old Heard) bool { return old.EventID == m.EventID }) {
			_, tags := m.Classify(d.Kind)
			h.heard = append(h.heard, Heard{Message: m, Text: content.JoinText(m.Content), Tags: tags})
		}
	}
	req.Reply(struct{}{})
}

// answerCursors lists one at a time, so that the server has to page.
func (h *Host) answerCursors(params gjson.Result) (result dialect.CursorResult) {
	for key, value := range params.Get("set").Map() {
		h.cursors[key] = value.Str
	}
	for _, key := range slices.Sorted(maps.Keys(h.cursors)) {
		if !params.Get("set").Exists() && key > params.Get("after").Str && h.cursors[key] != "" {
			return dialect.CursorResult{Cursors: map[string]string{key: h.cursors[key]}}
		}
	}
	return result
}

// Try sends a request, whose parameters are JSON.
func (h *Host) Try(method, params string) (gjson.Result, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	return h.peer.Call(ctx, method, json.RawMessage(params))
}

// Call is like Try, but an error fails the test.
func (h *Host) Call(method, params string) gjson.Result {
	h.t.Helper()
	result, err := h.Try(method, params)
	if err != nil {
		h.t.Fatalf("%s: %v\n%s", method, err, h.Log())
	}
	return result
}

// Object returns the JSON of an object of strings, given as names and values in turn.
func Object(pairs ...string) string {
	object := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		object[pair[0]] = pair[1]
	}
	encoded, _ := json.Marshal(object) // strings always encode
	return string(encoded)
}

// Publish asks for a post, under an id unless that is empty.
func (h *Host) Publish(id, channel, thread, markdown string) dialect.Published {
	h.t.Helper()
	params := Object("channelId", channel, "threadId", thread, "content", markdown)
	return dialect.ReadPublished(h.Call("channels/publish", `{"_meta": `+Object("ganglion/postId", id)+","+params[1:]))
}

// All returns the messages so far, without repeats.
func (h *Host) All() []Heard {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.heard)
}

// Await returns the first message that has some text.
func (h *Host) Await(text string) (found Heard) {
	h.t.Helper()
	h.Until("a message with "+text, func() bool {
		all := h.All()
		i := slices.IndexFunc(all, func(m Heard) bool { return strings.Contains(m.Text, text) })
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	})
	return found
}

// Until waits for something to hold.
func (h *Host) Until(what string, holds func() bool) {
	h.t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			h.t.Fatalf("waited in vain for %s\n%s", what, h.Log())
		}
	}
}
