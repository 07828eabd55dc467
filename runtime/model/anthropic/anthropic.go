// Package anthropic is the provider for Anthropic's Messages API. It streams, marks each request for the prompt cache,
// and hands signed thinking back for as long as it is valid.
package anthropic

import (
	"context"
	"maps"
	"net/http"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/internal/provider"
)

const providerName = "anthropic"

// An Option changes a setting of [New]. A zero value keeps the default.
type Option func(*client)

// WithBaseURL sends requests to another server. The URL does not end in /v1.
func WithBaseURL(url string) Option { return func(c *client) { c.settings.BaseURL = url } }

// WithContextTokens sets the size of the largest request.
func WithContextTokens(n int) Option { return func(c *client) { c.settings.ContextTokens = n } }

// WithMaxTokens sets the length of the longest answer, thinking included.
func WithMaxTokens(n int) Option { return func(c *client) { c.settings.MaxTokens = n } }

// WithTimeout bounds one attempt, to the end of its stream. The default is ten minutes.
func WithTimeout(d time.Duration) Option { return func(c *client) { c.settings.Timeout = d } }

// WithHeaders adds HTTP headers to every request.
func WithHeaders(h map[string]string) Option {
	return func(c *client) { c.settings.Headers = maps.Clone(h) }
}

// WithHTTPClient sends requests through h.
func WithHTTPClient(h *http.Client) Option { return func(c *client) { c.settings.HTTP = h } }

// WithEffort turns on adaptive thinking at an effort such as "low", "medium" or "high".
func WithEffort(effort string) Option { return func(c *client) { c.effort = effort } }

// WithThinkingTokens turns on thinking with a fixed budget, for models that do not think adaptively. A request whose
// answer may be no longer than the budget goes without.
func WithThinkingTokens(n int) Option { return func(c *client) { c.thinkingTokens = n } }

// New returns the model with the given id. It reads no credentials from the environment, and contacts nobody until it
// is asked to generate.
func New(key, modelID string, opts ...Option) model.Model {
	c := &client{settings: provider.Settings{Info: model.Info{Provider: providerName, ID: modelID}, Key: key}}
	for _, opt := range opts {
		opt(c)
	}
	c.settings.FillDefaults("https://api.anthropic.com")
	c.messages = sdk.NewMessageService(option.WithBaseURL(c.settings.BaseURL+"/"), option.WithHeader("X-Api-Key", key),
		option.WithHTTPClient(&c.settings), option.WithMaxRetries(0))
	return c
}

type client struct {
	settings       provider.Settings
	effort         string
	thinkingTokens int
	messages       sdk.MessageService
}

func (c *client) Info() model.Info { return c.settings.Info }

// Secrets lets a runtime keep them out of tool results, posts and logs.
func (c *client) Secrets() []string { return c.settings.Secrets() }

// CloseIdleConnections lets a runtime that stops leave no connection behind.
func (c *client) CloseIdleConnections() { c.settings.HTTP.CloseIdleConnections() }

func (c *client) Generate(ctx context.Context, req model.Request) (model.Response, error) {
	return c.settings.Attempt(ctx, req, provider.API{Send: c.send, Habit: c.habit, FileBytes: fileBytes, Bound: true})
}

// fileBytes leaves room for text in a request, which may have 32 MB.
const fileBytes = 28 << 20

func (c *client) send(ctx context.Context, x *provider.Exchange) (model.Response, error) {
	stream := c.messages.NewStreaming(ctx, c.params(x))
	defer stream.Close()
	return read(stream, x.OnText)
}

func (c *client) habit(r *provider.Rejection, _ *provider.Exchange) provider.Habit {
	if c.thinkingTokens > 0 && r.Mentions("expected `thinking`", "must start with a thinking block") {
		return provider.NoThinkingBudget
	}
	return 0
}
