// Package adminclient is the CLI's end of the admin API.
package adminclient

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/internal/adminwire"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// ErrNoHost is what a [Client] fails with when no host serves its data directory.
var ErrNoHost = errors.New("no host is running")

// A Client calls the [admin.API] of the host that serves a data directory. Its methods mean what those of
// [runtime.Runtime] and [record.Reader] do. It is safe for concurrent use, and holds nothing between calls.
type Client struct {
	transport http.RoundTripper
}

// New returns a client for the data directory dir.
func New(dir string) *Client {
	connect := func(ctx context.Context, _, _ string) (net.Conn, error) {
		conn, err := adminwire.Dial(ctx, dir)
		switch {
		case err == nil:
			return conn, nil
		case errors.Is(err, fs.ErrPermission):
			return nil, fmt.Errorf("the host on %s belongs to another user: %w", dir, fs.ErrPermission)
		case ctx.Err() != nil:
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("%w on %s", ErrNoHost, dir)
	}
	return &Client{transport: &http.Transport{DialContext: connect, DisableKeepAlives: true}}
}

// Status reports the host's state.
func (c *Client) Status(ctx context.Context) (runtime.Status, error) {
	return read[runtime.Status](ctx, c, "status", nil)
}

// Reload has the host load its configuration again.
func (c *Client) Reload(ctx context.Context) (admin.Reloaded, error) {
	return ask[admin.Reloaded](ctx, c, "reload", adminwire.None{})
}

// Reconnect replaces a server's connection.
func (c *Client) Reconnect(ctx context.Context, server string) error {
	return c.tell(ctx, "reconnect", adminwire.Server{Server: server})
}

// Quiesce stops routing and lets running turns finish.
func (c *Client) Quiesce(ctx context.Context) error { return c.tell(ctx, "quiesce", adminwire.None{}) }

// Resume ends a quiesce.
func (c *Client) Resume(ctx context.Context) error { return c.tell(ctx, "resume", adminwire.None{}) }

// Retry tries again everything that is parked, and says how much that was.
func (c *Client) Retry(ctx context.Context) (int, error) {
	body, err := ask[adminwire.Retried](ctx, c, "retry", adminwire.None{})
	return body.Retried, err
}

// Discard gives up on parked items.
func (c *Client) Discard(ctx context.Context, ids ...int64) error {
	return c.tell(ctx, "discard", adminwire.Discard{IDs: ids})
}

// Abort ends a conversation's turn.
func (c *Client) Abort(ctx context.Context, conversation int64) error {
	return c.tell(ctx, "abort", adminwire.Target{Conversation: conversation})
}

// Forget erases a target, and returns what may still repeat some of it.
func (c *Client) Forget(ctx context.Context, t runtime.ForgetTarget) ([]record.Remnant, error) {
	target := adminwire.Target{Conversation: t.Conversation, Server: t.Channel.Server, Channel: t.Channel.ID}
	out, err := ask[adminwire.Forgotten](ctx, c, "forget", adminwire.Forget{Target: target, Author: t.Author, Message: t.Message})
	return out.Remnants, err
}

// Pair lets an author in.
func (c *Client) Pair(ctx context.Context, who string, admin bool) (record.Person, error) {
	return ask[record.Person](ctx, c, "pair", adminwire.Pairing{Who: who, Admin: admin})
}

// Unpair makes an author a stranger again.
func (c *Client) Unpair(ctx context.Context, who string) error {
	return c.tell(ctx, "unpair", adminwire.Pairing{Who: who})
}

// Approvals lists the calls that wait for approval.
func (c *Client) Approvals(ctx context.Context) ([]record.Approval, error) {
	return read[[]record.Approval](ctx, c, "approvals", nil)
}

// Approve has a waiting call run.
func (c *Client) Approve(ctx context.Context, id, by string) error {
	return c.tell(ctx, "approve", adminwire.Verdict{ID: id, By: by})
}

// Deny refuses a waiting call.
func (c *Client) Deny(ctx context.Context, id, why, by string) error {
	return c.tell(ctx, "deny", adminwire.Verdict{ID: id, Why: why, By: by})
}

// People lists who waits and who is paired.
func (c *Client) People(ctx context.Context) ([]record.Person, error) {
	return read[[]record.Person](ctx, c, "people", nil)
}

// Send admits a message.
func (c *Client) Send(ctx context.Context, m adminwire.Message) (adminwire.Sent, error) {
	return ask[adminwire.Sent](ctx, c, "send", m)
}

// ChannelProblem says why a server has no such channel, or returns "".
func (c *Client) ChannelProblem(ctx context.Context, channel runtime.Channel) (string, error) {
	problem, err := read[adminwire.Error](ctx, c, "channel", url.Values{"server": {channel.Server}, "id": {channel.ID}})
	return problem.Error, err
}

// Checkpoints lists the states that a server can be rolled back to.
func (c *Client) Checkpoints(ctx context.Context, server string) ([]mcpl.Checkpoint, error) {
	return read[[]mcpl.Checkpoint](ctx, c, "checkpoints", url.Values{"server": {server}})
}

// Rollback returns a server's feature set to a checkpoint.
func (c *Client) Rollback(ctx context.Context, server, featureSet, checkpoint string) error {
	return c.tell(ctx, "rollback", adminwire.Rollback{Server: server, FeatureSet: featureSet, Checkpoint: checkpoint})
}

// Explain tells what became of each message that has this id.
func (c *Client) Explain(ctx context.Context, id string) ([]record.Story, error) {
	return read[[]record.Story](ctx, c, "explain", url.Values{"id": {id}})
}

// Messages takes one step of a search. The host redacts by its own secrets.
func (c *Client) Messages(ctx context.Context, f record.MessageFilter) (record.Found, error) {
	return read[record.Found](ctx, c, "messages", paged(f.Page, url.Values{
		"text": {f.Text}, "channel": {f.Channel}, "author": {f.Author}, "partial": {strconv.FormatBool(f.Partial)},
		"outcome": {string(f.Outcome)}, "since_ms": number(max(0, f.Since.UnixMilli())),
	}))
}

// Conversations lists conversations.
func (c *Client) Conversations(ctx context.Context, f record.ConversationFilter) ([]record.Conversation, error) {
	return read[[]record.Conversation](ctx, c, "conversations", paged(f.Page, url.Values{
		"id": number(f.ID), "agent": {f.Agent}, "server": {f.Server}, "channel": {f.Channel},
		"stopped": {strconv.FormatBool(f.Stopped)},
	}))
}

// History lists a page of a conversation's entries.
func (c *Client) History(ctx context.Context, conversation int64, page record.Page) ([]record.Entry, error) {
	return read[[]record.Entry](ctx, c, "history", paged(page, url.Values{"conversation": number(conversation)}))
}

// Parked lists a page of what is parked.
func (c *Client) Parked(ctx context.Context, page record.Page) ([]record.Parked, error) {
	return read[[]record.Parked](ctx, c, "parked", paged(page, url.Values{}))
}

// Usage lists the tokens used on each day from since on.
func (c *Client) Usage(ctx context.Context, since time.Time) ([]record.Usage, error) {
	return read[[]record.Usage](ctx, c, "usage", url.Values{"since": number(max(0, since.Unix()))})
}

// UsageBy sums up the days from since on.
func (c *Client) UsageBy(ctx context.Context, by record.UsageKey, since time.Time) ([]record.Usage, error) {
	return read[[]record.Usage](ctx, c, "usage", url.Values{"by": {string(by)}, "since": number(max(0, since.Unix()))})
}

// Subscribe opens a stream of the events of some kinds, from the moment that it returns. With no kinds it has all but
// [trace.TurnText]. A reader that falls behind is told by [adminwire.EventsDropped].
func (c *Client) Subscribe(ctx context.Context, kinds ...trace.Kind) (*Stream, error) {
	params := url.Values{}
	for _, kind := range kinds {
		params.Add("kind", string(kind))
	}
	body, err := c.open(ctx, http.MethodGet, "events?"+params.Encode(), nil)
	if err != nil {
		return nil, err
	}
	return &Stream{body: body, decoder: json.NewDecoder(body)}, nil
}

// A Stream carries a host's events.
type Stream struct {
	body    io.Closer
	decoder *json.Decoder
}

// Next waits for an event. It returns [io.EOF] when the host has stopped.
func (s *Stream) Next() (trace.Event, error) {
	var e trace.Event
	err := s.decoder.Decode(&e)
	return e, err
}

// Close ends the stream.
func (s *Stream) Close() error { return s.body.Close() }

func number(n int64) []string { return []string{strconv.FormatInt(n, 10)} }

func paged(page record.Page, params url.Values) url.Values {
	params["before"], params["limit"] = number(page.Before), number(int64(page.Limit))
	return params
}

func (c *Client) tell(ctx context.Context, name string, in any) error {
	_, err := ask[adminwire.None](ctx, c, name, in)
	return err
}

func read[Out any](ctx context.Context, c *Client, name string, params url.Values) (Out, error) {
	return decode[Out](c.open(ctx, http.MethodGet, name+"?"+params.Encode(), nil))
}

func ask[Out any](ctx context.Context, c *Client, name string, in any) (Out, error) {
	body, err := json.Marshal(in)
	if err != nil {
		return decode[Out](nil, err)
	}
	return decode[Out](c.open(ctx, http.MethodPost, name, body))
}

func decode[Out any](body io.ReadCloser, err error) (Out, error) {
	var out Out
	if err != nil {
		return out, err
	}
	defer body.Close()
	if err := json.NewDecoder(body).Decode(&out); err != nil {
		return out, fmt.Errorf("read the host's answer: %w", err)
	}
	return out, nil
}

func (c *Client) open(ctx context.Context, method, target string, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://host/api/"+target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := c.transport.RoundTrip(req)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("the host went away before it answered")
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	stated, err := decode[adminwire.Error](response.Body, nil)
	if err != nil {
		return nil, fmt.Errorf("the host answered %q; it may be of another release", response.Status)
	}
	return nil, &refusal{stated.Error, response.StatusCode}
}

// A refusal is the host's own error.
type refusal struct {
	message string
	status  int
}

func (r *refusal) Error() string { return r.message }

func (r *refusal) Is(target error) bool {
	return target == record.ErrNotFound && r.status == http.StatusNotFound
}
