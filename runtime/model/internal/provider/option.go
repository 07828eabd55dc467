package provider

import (
	"maps"
	"net/http"
	"time"
)

// An Option changes a setting. Each provider's package has this type under its own name, and documents the options.
type Option func(*Settings)

// BaseURL sets [Settings].BaseURL.
func BaseURL(url string) Option { return func(s *Settings) { s.BaseURL = url } }

// ContextTokens sets the size of the largest request.
func ContextTokens(n int) Option { return func(s *Settings) { s.ContextTokens = n } }

// MaxTokens sets the length of the longest answer.
func MaxTokens(n int) Option { return func(s *Settings) { s.MaxTokens = n } }

// Timeout sets [Settings].Timeout.
func Timeout(d time.Duration) Option { return func(s *Settings) { s.Timeout = d } }

// Headers sets [Settings].Headers to a copy of h.
func Headers(h map[string]string) Option { return func(s *Settings) { s.Headers = maps.Clone(h) } }

// HTTPClient sets [Settings].HTTP.
func HTTPClient(h *http.Client) Option { return func(s *Settings) { s.HTTP = h } }

// Effort sets [Settings].Effort.
func Effort(effort string) Option { return func(s *Settings) { s.Effort = effort } }
