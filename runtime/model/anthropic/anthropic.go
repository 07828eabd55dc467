// Package anthropic is the provider for Anthropic's Messages API. It streams, marks each request for the prompt cache,
// and hands signed thinking back for as long as it is valid.
package anthropic

import (
	"context"
	"errors"
	"net/http"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/internal/provider"
)

const (
	providerName   = "anthropic"
	defaultBaseURL = "https://api.anthropic.com"
)

// An Option changes a setting of [New]. A zero value keeps the default.
type Option = provider.Option

// WithBaseURL sends requests to another server. The URL does not end in /v1.
func WithBaseURL(url string) Option { return provider.BaseURL(url) }

// WithContextTokens sets the size of the largest request.
func WithContextTokens(n int) Option { return provider.ContextTokens(n) }

// WithMaxTokens sets the length of the longest answer, thinking included.
func WithMaxTokens(n int) Option { return provider.MaxTokens(n) }

// WithTimeout bounds one attempt, to the end of its stream. The default is ten minutes.
func WithTimeout(d time.Duration) Option { return provider.Timeout(d) }

// WithHeaders adds HTTP headers to every request.
func WithHeaders(h map[string]string) Option { return provider.Headers(h) }

// WithHTTPClient sends requests through h.
func WithHTTPClient(h *http.Client) Option { return provider.HTTPClient(h) }

// WithEffort turns on adaptive thinking at an effort such as "low", "medium" or "high".
func WithEffort(effort string) Option { return provider.Effort(effort) }

// WithThinkingTokens turns on thinking with a fixed budget, for models that do not think adaptively. A request whose
// answer may be no longer than the budget goes without.
func WithThinkingTokens(n int) Option { return func(s *provider.Settings) { s.ThinkingTokens = n } }

// New returns the model with the given id. It reads no credentials from the environment, and contacts nobody until it
// is asked to generate.
func New(key, modelID string, opts ...Option) model.Model {
	c := &client{settings: provider.Settings{Info: model.Info{Provider: providerName, ID: modelID}, Key: key}}
	c.settings.Configure(defaultBaseURL, opts)
	c.messages = sdk.NewMessageService(option.WithBaseURL(c.settings.BaseURL+"/"), option.WithHeader("X-Api-Key", key),
		option.WithHTTPClient(&c.settings), option.WithMaxRetries(0),
		option.WithoutOpenTelemetry()) // the runtime makes a request's span, and a second would count its tokens twice
	return c
}

type client struct {
	settings provider.Settings
	messages sdk.MessageService
}

func (c *client) Info() model.Info { return c.settings.Info }

// Secrets lets a runtime keep them out of tool results, posts and logs.
func (c *client) Secrets() []string { return c.settings.Secrets() }

// CloseIdleConnections lets a runtime that stops leave no connection behind.
func (c *client) CloseIdleConnections() { c.settings.HTTP.CloseIdleConnections() }

func (c *client) Generate(ctx context.Context, req model.Request) (model.Response, error) {
	if c.settings.API != "" {
		return model.Response{}, provider.Misconfigured(errors.New("anthropic has only one API; leave openai.WithAPI out"))
	}
	return c.settings.Attempt(ctx, req, provider.API{
		Send: c.send, Habit: c.habit, FileBytes: fileBytes, Bound: true, Original: c.settings.BaseURL == defaultBaseURL,
	})
}

// fileBytes leaves room for text in a request, which may have 32 MB.
const fileBytes = 28 << 20

func (c *client) send(ctx context.Context, x *provider.Exchange) (model.Response, error) {
	stream := c.messages.NewStreaming(ctx, c.params(x))
	defer stream.Close()
	return read(stream, x.OnText)
}

func (c *client) habit(r *provider.Rejection, _ *provider.Exchange) provider.Habit {
	if c.settings.ThinkingTokens > 0 && r.Mentions("expected `thinking`", "must start with a thinking block") {
		return provider.NoThinkingBudget
	}
	return 0
}
