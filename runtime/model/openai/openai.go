// Package openai is the provider for OpenAI's Chat Completions API, and for the servers that copy it: Ollama, vLLM,
// OpenRouter and others. These cache a repeated prefix by themselves.
package openai

import (
	"context"
	"errors"
	"maps"
	"math"
	"net/http"
	"sync/atomic"
	"time"

	sdk "github.com/sashabaranov/go-openai"

	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/internal/provider"
)

const (
	providerName   = "openai"
	defaultBaseURL = "https://api.openai.com/v1"
)

// An Option changes a setting of [New]. A zero value keeps the default.
type Option func(*client)

// WithBaseURL sends requests to another server. The URL usually ends in /v1.
func WithBaseURL(url string) Option { return func(c *client) { c.settings.BaseURL = url } }

// WithContextTokens sets the size of the largest request.
func WithContextTokens(n int) Option { return func(c *client) { c.settings.ContextTokens = n } }

// WithMaxTokens sets the length of the longest answer, reasoning included.
func WithMaxTokens(n int) Option { return func(c *client) { c.settings.MaxTokens = n } }

// WithTimeout bounds one attempt, to the end of its stream. The default is ten minutes.
func WithTimeout(d time.Duration) Option { return func(c *client) { c.settings.Timeout = d } }

// WithHeaders adds HTTP headers to every request.
func WithHeaders(h map[string]string) Option {
	return func(c *client) { c.settings.Headers = maps.Clone(h) }
}

// WithHTTPClient sends requests through h.
func WithHTTPClient(h *http.Client) Option { return func(c *client) { c.settings.HTTP = h } }

// WithEffort sets a reasoning model's effort, such as "none", "low" or "high".
func WithEffort(effort string) Option { return func(c *client) { c.effort = effort } }

// New returns the model with the given id. A server that needs no key is given an empty one. New contacts nobody.
func New(key, modelID string, opts ...Option) model.Model {
	c := &client{settings: provider.Settings{Info: model.Info{Provider: providerName, ID: modelID}, Key: key}}
	for _, opt := range opts {
		opt(c)
	}
	c.settings.FillDefaults(defaultBaseURL)
	config := sdk.DefaultConfig(key)
	config.BaseURL, config.HTTPClient = c.settings.BaseURL, &c.settings
	config.EmptyMessagesLimit = math.MaxInt32 // keep-alive lines; the timeout and the limit on bytes bound them
	c.api = sdk.NewClientWithConfig(config)

	reasons := sdk.NewReasoningValidator().Validate(sdk.ChatCompletionRequest{Model: modelID, MaxTokens: 1}) != nil
	c.newLimitName.Store(reasons || c.settings.BaseURL == defaultBaseURL)
	return c
}

type client struct {
	settings provider.Settings
	effort   string
	api      *sdk.Client
	// newLimitName chooses max_completion_tokens, which OpenAI asks for, over max_tokens, which is all that some
	// servers know.
	newLimitName atomic.Bool
}

func (c *client) Info() model.Info { return c.settings.Info }

// CloseIdleConnections lets a runtime that stops leave no connection behind.
func (c *client) CloseIdleConnections() { c.settings.HTTP.CloseIdleConnections() }

func (c *client) Generate(ctx context.Context, req model.Request) (model.Response, error) {
	return c.settings.Attempt(ctx, req, func(ctx context.Context, history []provider.Message) (model.Response, error) {
		stream, err := c.open(ctx, req, history)
		if err != nil {
			return model.Response{}, err
		}
		defer stream.Close()
		return read(stream, req.OnText)
	})
}

func (c *client) open(ctx context.Context, req model.Request, history []provider.Message) (*sdk.ChatCompletionStream, error) {
	params := c.params(req, history)
	if err := sdk.NewReasoningValidator().Validate(params); err != nil {
		return nil, provider.Misconfigured(err)
	}
	stream, err := c.api.CreateChatCompletionStream(ctx, params)
	if errors.Is(err, sdk.ErrChatCompletionInvalidModel) {
		return nil, provider.Misconfigured(err)
	}
	rejection, ok := errors.AsType[*provider.Rejection](err)
	if ok && params.MaxTokens > 0 && rejection.Mentions("unsupported") && rejection.Mentions("max_completion_tokens") {
		c.newLimitName.Store(true)
		return c.open(ctx, req, history)
	}
	return stream, err
}
