package mcpl

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/internal/glob"
	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

// A value shorter than this is taken for a switch, such as "1" or "true", and is not hidden.
const shortestSecret = 6

// settings is a valid Server with its defaults filled in. It shares no memory with the caller's, and never changes.
type settings struct {
	Server
	endpoint transport.Endpoint
	secrets  *strings.Replacer
}

func newSettings(s Server) (*settings, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	for _, list := range []*[]string{
		&s.Args, &s.Allow, &s.Deny, &s.Subscribe, &s.DisabledFeatureSets, &s.DisabledTools, &s.DisabledChannels,
		&s.OAuth.Scopes,
	} {
		*list = append([]string{}, *list...)
	}
	for _, list := range []*[]string{&s.EnabledFeatureSets, &s.EnabledTools, &s.EnabledChannels} {
		*list = slices.Clone(*list) // nil stays nil
	}
	for _, table := range []*map[string]string{&s.Env, &s.Headers} {
		*table = maps.Collect(maps.All(*table))
	}
	s.ReconnectMax = cmp.Or(s.ReconnectMax, max(5*time.Minute, s.ReconnectMin))
	s.ReconnectMin = cmp.Or(s.ReconnectMin, min(time.Second, s.ReconnectMax))
	s.RequestTimeout = cmp.Or(s.RequestTimeout, time.Minute)
	s.ToolPrefix = cmp.Or(s.ToolPrefix, s.ID)
	s.Protocol = cmp.Or(s.Protocol, defaultRevision)
	s.InferenceTokensPerDay = cmp.Or(s.InferenceTokensPerDay, 100_000)
	endpoint, _ := transport.Resolve(s.URL) // none for a command
	return &settings{Server: s, endpoint: endpoint, secrets: secretsOf(s)}, nil
}

func (s *settings) equal(other *settings) bool { return reflect.DeepEqual(s.Server, other.Server) }

func (s *settings) policy() grant.Policy {
	return grant.Policy{
		Allow: s.Allow, Deny: s.Deny,
		FeatureSets: glob.Filter{Enabled: s.EnabledFeatureSets, Disabled: s.DisabledFeatureSets},
	}
}

func (s *settings) allowsTool(name string) bool {
	return glob.Filter{Enabled: s.EnabledTools, Disabled: s.DisabledTools}.Allows(name)
}

func (s *settings) allowsChannel(id string) bool {
	return glob.Filter{Enabled: s.EnabledChannels, Disabled: s.DisabledChannels}.Allows(id)
}

// secretsOf returns what hides the values of a server's variables and headers, and the credentials in its URL.
func secretsOf(s Server) *strings.Replacer {
	secrets := []string{s.OAuth.ClientSecret}
	for _, value := range s.Env {
		secrets = append(append(secrets, value), strings.Split(value, "\n")...) // standard error comes line by line
	}
	for _, value := range s.Headers {
		_, token, _ := strings.Cut(value, " ") // after a scheme, such as Bearer
		secrets = append(secrets, value, token)
	}
	var pairs []string
	if u, err := url.Parse(s.URL); err == nil {
		password, _ := u.User.Password()
		secrets = append(secrets, u.User.Username(), password)
		if len(u.Path) >= shortestSecret { // as an error page may quote it
			secrets = append(secrets, u.Path, u.EscapedPath())
		}
		for _, values := range u.Query() {
			secrets = append(secrets, values...)
		}
		if u.RawQuery != "" {
			pairs = append(pairs, "?"+u.RawQuery, "?[redacted]")
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // one may begin with another
	for _, secret := range secrets {
		if secret = strings.TrimSpace(secret); len(secret) >= shortestSecret {
			pairs = append(pairs, secret, "[redacted]")
		}
	}
	return strings.NewReplacer(pairs...)
}

// publicURL returns a URL's scheme and host. Services put their keys in any of the other parts.
func publicURL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

var anyURL = regexp.MustCompile(`(?:https?|wss?|mcpl)://[^\s"]+`)

// hide takes a server's secrets out of a text. For one that is dialled that includes the paths of URLs, since errors
// quote its URL in several spellings, and those that it was redirected to.
func (s *settings) hide(text string) string {
	if s.URL != "" {
		text = anyURL.ReplaceAllStringFunc(text, publicURL)
	}
	return s.secrets.Replace(text)
}

// A redactedError has had secrets taken out of its text.
type redactedError struct {
	text  string
	cause error
}

func (e *redactedError) Error() string { return e.text }
func (e *redactedError) Unwrap() error { return e.cause }

func (s *settings) redact(err error) error {
	if err == nil {
		return nil
	}
	return &redactedError{text: s.hide(err.Error()), cause: err}
}

// toolError returns a child's own error in answer to a tool call, or nil for any other. A model works from its words,
// so it loses only what is named like a secret, and not every variable's value.
func (s *settings) toolError(err error) error {
	if _, answered := errors.AsType[*jsonrpc.Error](err); !answered || s.Command == "" {
		return nil
	}
	var found redact.Found
	found.Pairs(s.Env)
	found.Args(s.Args)
	return &redactedError{text: redact.NewFilter(found, redact.MinBytes).Text(err.Error()), cause: err}
}
