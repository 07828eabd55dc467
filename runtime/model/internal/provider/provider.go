// Package provider is the work that every HTTP provider shares: bounding an attempt, sorting its failure into a kind,
// and turning a history into parts that a provider takes.
//
// attempt.go sends a request, and again in another shape if the server names a habit of habits.go. history.go, parts.go
// and native.go prepare the messages. http.go and failure.go read what comes back.
package provider

import (
	"cmp"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

// DefaultTimeout bounds one attempt, from its request to the end of its stream.
const DefaultTimeout = 10 * time.Minute

// Settings are what a provider's options set.
type Settings struct {
	model.Info
	Key     string
	BaseURL string
	Headers map[string]string
	Timeout time.Duration
	HTTP    *http.Client
	Effort  string

	ThinkingTokens int    // only Anthropic has it
	API            string // only OpenAI has a choice

	habits   atomic.Uint32 // the lasting ones that the server has shown
	thinksOn atomic.Bool   // the model has spent an answer's tokens on thinking
}

// Configure applies options, and gives each setting that they leave out its default.
func (s *Settings) Configure(baseURL string, opts []Option) {
	for _, opt := range opts {
		opt(s)
	}
	s.BaseURL = strings.TrimRight(cmp.Or(s.BaseURL, baseURL), "/")
	s.ContextTokens = cmp.Or(s.ContextTokens, model.DefaultContextTokens)
	s.MaxTokens = cmp.Or(s.MaxTokens, model.DefaultMaxTokens)
	s.Timeout = cmp.Or(s.Timeout, DefaultTimeout)
	if s.HTTP == nil {
		s.HTTP = newClient()
	}
}

// Secrets lists the key, and what the URL and the headers name like a secret.
func (s *Settings) Secrets() []string {
	var found redact.Found
	found.Secret(s.Key)
	found.Within(s.BaseURL)
	found.Pairs(s.Headers)
	return found
}
