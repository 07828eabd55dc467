package config

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	secretName = regexp.MustCompile(`(?i)token|secret|passw|key|auth|credential|cookie|session|dsn|\benv\b|headers`)
	numericIDs = regexp.MustCompile(`^[-\d, ]*$`)
)

// public reports whether a value is of a form that an operator must be able to see: a path, or the ids of which a
// channel's own is made.
func public(value string) bool { return filepath.IsAbs(value) || numericIDs.MatchString(value) }

// keepSecret notes a value that must not be shown. "Bearer TOKEN" makes the token a secret by itself.
func (s *session) keepSecret(value string) {
	if scheme, token, ok := strings.Cut(value, " "); ok && slices.Contains([]string{"bearer", "basic", "bot"}, strings.ToLower(scheme)) {
		value = token
	}
	if value != "" && !slices.Contains(s.secrets, value) {
		s.secrets = append(s.secrets, value)
	}
}

// confides reports whether key is a place where a variable is likely to hold a secret, whatever its name.
func (t *table) confides(key string) bool {
	places := []string{"args", "env", "headers", "url"}
	return slices.Contains(places, key) || slices.ContainsFunc(t.at, func(s step) bool { return slices.Contains(places, s.key) })
}

// secret reads a string that must never be shown. The space that a paste or a file leaves around it is dropped.
func (t *table) secret(key string) string {
	value := strings.TrimSpace(t.text(key))
	t.keepSecret(value)
	return value
}

// secretPairs reads variables or headers. A value counts as a secret by its name, or by being one long word.
func (t *table) secretPairs(key string) map[string]string {
	pairs := t.pairs(key)
	for name, value := range pairs {
		if filepath.IsAbs(value) {
			continue
		}
		if secretName.MatchString(name) || len(value) >= 12 && !strings.Contains(value, " ") && !public(value) {
			t.keepSecret(value)
		}
		t.keepURLSecrets(value)
	}
	return pairs
}

func (s *session) keepURLSecrets(text string) {
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return
	}
	if password, ok := u.User.Password(); ok {
		s.keepSecret(password)
	} else {
		s.keepSecret(u.User.Username())
	}
	for name, values := range u.Query() {
		if secretName.MatchString(name) {
			s.keepSecret(values[0])
		}
	}
}
