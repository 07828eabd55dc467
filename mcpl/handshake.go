package mcpl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
	"github.com/ganglion-rt/ganglion/mcpl/internal/manifest"
	"github.com/ganglion-rt/ganglion/mcpl/internal/sdk"
	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

const (
	keepAlive = 30 * time.Second
	// firstRevision came before the published ones, and the earliest TypeScript servers answer with it.
	firstRevision = "2024-10-07"
)

// hostCapabilities says what the host can do. What one server may do is in its grant.
const hostCapabilities = `{"experimental": {"mcpl": {
	"version": "0.5",
	"pushEvents": true,
	"contextHooks": {"beforeInference": true},
	"inferenceLifecycle": true,
	"inferenceRequest": {"streaming": true},
	"modelInfo": true,
	"channels": {
		"register": true, "lifecycle": true, "publish": true, "incoming": true,
		"streaming": true, "acknowledge": true, "typing": true
	},
	"featureSets": true,
	"eventCoalescing": true
}}}`

type implementation struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type initializeParams struct {
	ProtocolVersion string          `json:"protocolVersion"`
	Capabilities    json.RawMessage `json:"capabilities"`
	ClientInfo      implementation  `json:"clientInfo"`
}

func openTransport(ctx context.Context, s *settings, stderr func(string)) (transport.Transport, error) {
	if s.Command != "" {
		return transport.Start(transport.Command{Path: s.Command, Args: s.Args, Env: s.Env, Dir: s.Dir, Stderr: stderr})
	}
	return transport.Dial(ctx, transport.Socket{URL: s.endpoint.Target, Headers: s.Headers, KeepAlive: keepAlive})
}

// open starts the process or dials, and puts a session on top.
func (c *conn) open() error {
	e, s := c.entry, c.remote.settings()
	launched := func() { e.change(func() { e.launched = e.begun }) }
	if s.URL != "" {
		launched() // nobody waits for the network
	}
	if !s.endpoint.HTTP {
		ctx, cancel := c.remote.bound(c.remote.ctx, s.RequestTimeout)
		defer cancel()
		t, err := e.registry.open(ctx, s, c.overhear)
		if err != nil {
			return err
		}
		c.transport = t
		if process, ok := t.(*transport.Process); ok {
			c.pid.Store(int64(process.PID()))
		}
		launched()
	}
	host := e.registry.options
	options := sdk.Options{Name: host.Name, Version: host.Version, Revision: s.Protocol, Notified: c.receive}
	switch {
	case s.endpoint.HTTP:
		c.remote.session = sdk.New(c.httpLink(s), options)
	case s.Protocol == sdk.Stateless:
		c.remote.session = sdk.New(sdk.Frames(c.transport, c.remote.skip), options)
	default:
		c.remote.peer = jsonrpc.New(c.transport, jsonrpc.Handlers{Request: c.receive, Junk: c.remote.skip})
		c.remote.session = c.remote.peer
		c.remote.peer.Start()
	}
	return nil
}

// handshake learns what the server offers, and returns its instructions.
func (c *conn) handshake() (instructions string, err error) {
	result, err := c.initialize()
	if err == nil && !result.IsObject() {
		err = errors.New("the answer is not an object")
	}
	if err != nil {
		return "", fmt.Errorf("initialize: %w", err)
	}
	text := func(path string) string { return dialect.OneLine(c.remote.printable(result.Get(path).String()), 100) }
	t := terms{
		protocol: text("protocolVersion"),
		software: strings.TrimSpace(text("serverInfo.name") + " " + text("serverInfo.version")),
	}
	tools := result.Get("capabilities.tools")
	t.hasTools = tools.IsObject() || tools.Type == gjson.True

	extended := false
	switch raw, s := result.Get("capabilities.experimental.mcpl"), c.remote.settings(); {
	case raw.Type != gjson.Null && c.remote.peer == nil:
		c.remote.warn("it offers MCPL, which needs stdio or a WebSocket and a revision with initialize; only its tools are used")
	case raw.Type != gjson.Null:
		if t.manifest, err = manifest.Parse(raw); err != nil {
			c.remote.warn("only its tools are used: %v", err)
		}
		extended = err == nil
		c.policy.checkRevision(t.manifest)
	case s.endpoint.Canonical != "" && s.Strict:
		return "", errors.New("the server at this mcpl:// URL does not speak MCPL")
	case s.endpoint.Canonical != "":
		c.remote.warn("its URL says mcpl://, but it speaks only MCP; only its tools are used")
	}
	c.policy.setTerms(t)
	c.remote.extended.Store(extended)
	return dialect.Instructions(result), nil
}

func (c *conn) initialize() (gjson.Result, error) {
	ctx, cancel := c.remote.bound(c.remote.ctx, c.remote.settings().RequestTimeout)
	defer cancel()
	if client, ok := c.remote.session.(*sdk.Session); ok {
		return client.Connect(ctx)
	}
	host := c.entry.registry.options
	result, err := c.remote.peer.Call(ctx, "initialize", initializeParams{
		ProtocolVersion: c.remote.settings().Protocol,
		Capabilities:    json.RawMessage(hostCapabilities),
		ClientInfo:      implementation{Name: host.Name, Version: host.Version},
	})
	if err != nil {
		return result, err
	}
	// A server that names no revision is taken to speak the one that it was offered.
	if v := result.Get("protocolVersion").String(); v != "" && v != firstRevision && !slices.Contains(revisions, v) {
		return result, fmt.Errorf("unsupported protocol version %q: this host knows %s",
			dialect.OneLine(v, 40), strings.Join(revisions, ", "))
	}
	c.remote.peer.Notify("notifications/initialized", nil)
	return result, nil
}
