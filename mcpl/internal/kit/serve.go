package kit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/internal/keylock"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

const (
	requestTime = 45 * time.Second // for a login, a reaction or the like
	maxRequests = 256              // of the host's, at work at once
	maxTyping   = 64               // besides those, so that typing never keeps a post out
	codeBusy    = -32000
	// lastPosts is how long posts may go on after the end, so that they are noted, and not sent again by the next run.
	lastPosts = 2 * time.Second
)

const initialized = `{
	"protocolVersion": "2025-11-25",
	"serverInfo": {"name": "ganglion-%s", "version": "1"},
	"capabilities": {"tools": {}, "experimental": {"mcpl": {
		"version": "0.5",
		"channels": {"register": true, "lifecycle": true, "incoming": true, "publish": true, "typing": true}
	}}}
}`

// Options connect a server to its surroundings.
type Options struct {
	In     io.Reader // frames from the host, one a line
	Out    io.Writer
	Log    io.Writer // for the operator
	Getenv func(name string) string
	State  string // the file of its cursors; with none, they last as long as the server
	Shared bool   // the host keeps the cursors too, and its copy counts
}

// Connect logs in with the credentials in the environment. Its error holds none of them.
func (d Definition) Connect(ctx context.Context, getenv func(string) string) (bot Bot, err error) {
	trimmed := func(name string) string { return strings.TrimSpace(getenv(name)) }
	for _, v := range d.Variables {
		if trimmed(v.Name) == "" {
			return nil, Refusef("%s is not set; it is %s", v.Name, v.About)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, requestTime)
	defer cancel()
	if err := patiently(ctx, func() (err error) { bot, err = d.Login(ctx, trimmed); return err }); err != nil {
		return nil, errors.New(d.secrets(getenv).Replace(err.Error()))
	}
	return bot, nil
}

func (d Definition) secrets(getenv func(string) string) *strings.Replacer {
	var pairs []string
	for _, v := range d.Variables {
		if v.Secret {
			pairs = append(pairs, strings.TrimSpace(getenv(v.Name)), "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...)
}

type server struct {
	def  Definition
	bot  Bot
	host *Host

	granted func() // the host has said what the server may do
	slots   chan struct{}
	typing  chan struct{}
	posting keylock.Locks[string]

	limiting sync.Mutex
	limited  map[string]time.Time // when each channel's rate limit ends
}

// Serve logs in, and serves one host until that closes its input or ctx ends.
func (d Definition) Serve(ctx context.Context, o Options) error {
	bot, err := d.Connect(ctx, o.Getenv)
	if err != nil {
		return err
	}
	st, err := openState(o.State, d.Name+" "+bot.Self().ID)
	if err != nil {
		return err
	}
	defer st.db.Close()
	known, err := st.channels()
	if err != nil {
		return err
	}
	ctx, end := context.WithCancel(ctx)
	granted := make(chan struct{})
	s := &server{
		def: d, bot: bot, granted: sync.OnceFunc(func() { close(granted) }), limited: map[string]time.Time{},
		slots: make(chan struct{}, maxRequests), typing: make(chan struct{}, maxTyping),
	}
	work, endWork := context.WithCancel(context.WithoutCancel(ctx))
	defer s.finish(endWork)
	peer := jsonrpc.New(transport.NewLines(o.In, o.Out), jsonrpc.Handlers{
		Request: func(req *jsonrpc.Request) { s.receive(work, req) }, Junk: func(string) {},
	})
	s.host = &Host{
		platform: d.Name, self: bot.Self(), peer: peer, state: st, log: o.Log, secrets: d.secrets(o.Getenv),
		channels: map[string]Channel{}, open: map[string]bool{},
	}
	if o.Shared {
		s.host.mirror = &mirror{life: ctx, host: s.host}
	} else {
		s.host.remember(known)
	}
	peer.Start()
	defer peer.Close()
	go func() {
		<-peer.Done()
		end()
	}()
	select {
	case <-granted:
		if o.Shared {
			known, err = s.host.mirror.restore()
		}
		if err == nil {
			err = s.listen(ctx, known)
		} else if ctx.Err() != nil {
			err = nil
		}
	case <-ctx.Done():
	}
	if end(); err != nil {
		return errors.New(s.host.secrets.Replace(err.Error()))
	}
	return nil
}

// finish waits for the requests that are at work, and takes no more.
func (s *server) finish(cancel func()) {
	defer cancel()
	defer time.AfterFunc(lastPosts, cancel).Stop()
	for range maxRequests {
		s.slots <- struct{}{}
	}
}

// listen keeps the bot listening until ctx ends or the platform refuses it.
func (s *server) listen(ctx context.Context, known []Channel) error {
	if err := s.host.announce(ctx, known); err != nil && ctx.Err() == nil {
		return err
	}
	for failures := 1; ; failures++ {
		began := time.Now()
		err := s.bot.Listen(ctx, s.host)
		if ctx.Err() != nil {
			return nil
		} else if _, final := errors.AsType[Refusal](err); final {
			return err
		}
		if time.Since(began) > 5*time.Minute {
			failures = 1
		}
		limited, _ := errors.AsType[Limited](err)
		wait := max(time.Duration(limited), backoff.Delay(failures, time.Second, 2*time.Minute))
		s.host.Warnf("listening again in %s: %v", wait.Round(time.Second), err)
		if backoff.Sleep(ctx, wait) != nil {
			return nil
		}
	}
}

func (s *server) receive(ctx context.Context, req *jsonrpc.Request) {
	channel := req.Params.Get("channelId").String()
	switch req.Method {
	case "initialize":
		req.Reply(json.RawMessage(fmt.Sprintf(initialized, s.def.Name)))
	case "ping":
		req.Reply(struct{}{})
	case "featureSets/update":
		req.Reply(map[string]bool{"accepted": true})
		if slices.ContainsFunc(req.Params.Get("effectiveCapabilities").Array(), func(c gjson.Result) bool { return c.Str == "channels.register" }) {
			s.granted()
		}
	case "tools/list":
		req.Reply(toolList)
	case "channels/list":
		s.host.mu.Lock()
		channels := slices.Collect(maps.Values(s.host.channels))
		s.host.mu.Unlock()
		req.Reply(s.host.describe(channels))
	case "channels/open", "channels/close":
		s.setOpen(req, channel, req.Method == "channels/open")
	case "channels/publish":
		answer(s, s.slots, req, func() (receipt, error) { return s.publish(ctx, req.Params) })
	case "tools/call":
		answer(s, s.slots, req, func() (toolResult, error) {
			ctx, cancel := context.WithTimeout(ctx, requestTime)
			defer cancel()
			return s.callTool(ctx, req.Params)
		})
	case "channels/typing":
		answer(s, s.typing, req, func() (struct{}, error) {
			ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
			defer cancel()
			return struct{}{}, s.bot.Typing(ctx, channel, req.Params.Get("threadId").String())
		})
	default:
		req.Fail(&jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "Method not found"})
	}
}

func (s *server) setOpen(req *jsonrpc.Request, id string, open bool) {
	s.host.mu.Lock()
	s.host.open[id] = open
	channel := s.host.channels[id]
	s.host.mu.Unlock()
	if channel.ID = id; open {
		req.Reply(map[string]descriptor{"channel": s.host.describe([]Channel{channel}).Channels[0]})
	} else {
		req.Reply(map[string]bool{"closed": true})
	}
}

// answer does a request's work beside the reading of the next.
func answer[T any](s *server, slots chan struct{}, req *jsonrpc.Request, work func() (T, error)) {
	select {
	case slots <- struct{}{}:
	default:
		req.Fail(retryable("Too many requests at once"))
		return
	}
	go func() {
		defer func() { <-slots }()
		result, err := work()
		if _, later := errors.AsType[tryLater](err); later {
			req.Fail(retryable(s.host.secrets.Replace(err.Error())))
		} else if err != nil {
			req.Fail(&jsonrpc.Error{Code: jsonrpc.CodeInternal, Message: s.host.secrets.Replace(err.Error())})
		} else {
			req.Reply(result)
		}
	}()
}

func retryable(message string) *jsonrpc.Error {
	return &jsonrpc.Error{Code: codeBusy, Message: message, Data: json.RawMessage(`{"retryable":true}`)}
}
