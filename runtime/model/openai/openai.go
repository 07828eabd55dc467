// Package openai is the provider for OpenAI, and for the servers that copy its APIs: Ollama, vLLM, OpenRouter and
// others. These cache a repeated prefix by themselves.
//
// The files named chat and responses each speak one API, over the transport of stream.go. They use no SDK, since a
// server wants back the members that an SDK's types leave out.
package openai

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/internal/provider"
)

const (
	providerName   = "openai"
	defaultBaseURL = "https://api.openai.com/v1"
	leastFileBytes = 20 << 20 // the least that a hosted server takes
)

// An Option changes a setting of [New]. A zero value keeps the default.
type Option = provider.Option

// WithBaseURL sends requests to another server. The URL usually ends in /v1.
func WithBaseURL(url string) Option { return provider.BaseURL(url) }

// An API is one of OpenAI's two ways to ask a model.
type API string

// The APIs.
const (
	Responses API = "responses"
	Chat      API = "chat" // Chat Completions
)

// WithAPI chooses the API. The default is [Responses] for OpenAI itself, and [Chat] for any other server
// until it asks for [Responses].
func WithAPI(api API) Option { return func(s *provider.Settings) { s.API = string(api) } }

// WithContextTokens sets the size of the largest request.
func WithContextTokens(n int) Option { return provider.ContextTokens(n) }

// WithMaxTokens sets the length of the longest answer, reasoning included.
func WithMaxTokens(n int) Option { return provider.MaxTokens(n) }

// WithTimeout bounds one attempt, to the end of its stream. The default is ten minutes.
func WithTimeout(d time.Duration) Option { return provider.Timeout(d) }

// WithHeaders adds HTTP headers to every request.
func WithHeaders(h map[string]string) Option { return provider.Headers(h) }

// WithHTTPClient sends requests through h.
func WithHTTPClient(h *http.Client) Option { return provider.HTTPClient(h) }

// WithEffort sets a reasoning model's effort, such as "none", "low" or "high".
func WithEffort(effort string) Option { return provider.Effort(effort) }

// New returns the model with the given id. A server that needs no key is given an empty one. New contacts nobody.
func New(key, modelID string, opts ...Option) model.Model {
	c := &client{settings: provider.Settings{Info: model.Info{Provider: providerName, ID: modelID}, Key: key}}
	c.settings.Configure(defaultBaseURL, opts)
	c.settings.RawText = !c.isOpenAI()
	if c.api = API(c.settings.API); c.api == "" && c.isOpenAI() {
		c.api = Responses
	}
	return c
}

type client struct {
	settings provider.Settings
	api      API // "" leaves the choice to the server
}

// isOpenAI reports whether requests go to OpenAI itself, in any of its regions.
func (c *client) isOpenAI() bool {
	u, err := url.Parse(c.settings.BaseURL)
	return err == nil && strings.HasSuffix("."+u.Hostname(), ".api.openai.com")
}

func (c *client) Info() model.Info { return c.settings.Info }

// Secrets lets a runtime keep them out of tool results, posts and logs.
func (c *client) Secrets() []string { return c.settings.Secrets() }

// CloseIdleConnections lets a runtime that stops leave no connection behind.
func (c *client) CloseIdleConnections() { c.settings.HTTP.CloseIdleConnections() }

func (c *client) Generate(ctx context.Context, req model.Request) (model.Response, error) {
	api := provider.API{FileBytes: leastFileBytes, Original: c.isOpenAI()}
	switch c.api {
	case "":
		api.Send, api.Habit = c.sendEither, eitherHabit
	case Chat:
		api.Send, api.Habit = c.sendChat, chatHabit
	case Responses:
		api.Send, api.Habit, api.FileBytes = c.sendResponses, responsesHabit, 44<<20 // OpenAI takes 50 MB
	default:
		return model.Response{}, provider.Misconfigured(fmt.Errorf("openai has no API %q; use %q or %q", c.api, Responses, Chat))
	}
	if c.settings.ThinkingTokens != 0 {
		return model.Response{}, provider.Misconfigured(errors.New("openai has no budget for thinking; use WithEffort"))
	}
	return c.settings.Attempt(ctx, req, api)
}

func (c *client) sendEither(ctx context.Context, x *provider.Exchange) (model.Response, error) {
	if x.Habits.Has(provider.UseResponses) {
		return c.sendResponses(ctx, x)
	}
	return c.sendChat(ctx, x)
}

func eitherHabit(r *provider.Rejection, x *provider.Exchange) provider.Habit {
	if x.Habits.Has(provider.UseResponses) {
		return responsesHabit(r, x)
	}
	habit := chatHabit(r, x)
	if habit == 0 && r.Mentions("/responses", "responses api") {
		return provider.UseResponses
	}
	return habit
}

// effortFor returns the effort to ask for, if any.
func (c *client) effortFor(x *provider.Exchange) string {
	if x.ThinkLess && c.settings.Effort != "none" && c.settings.Effort != "minimal" {
		return "low"
	}
	return c.settings.Effort
}
