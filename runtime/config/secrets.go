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

func distinct(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

// confides reports whether key is a place where a variable is likely to hold a secret, whatever its name.
func (t *table) confides(key string) bool {
	places := []string{"args", "env", "environment", "headers", "url", "serverUrl", "httpUrl"}
	return slices.Contains(places, key) || slices.ContainsFunc(t.at, func(s step) bool { return slices.Contains(places, s.Key) })
}

// secret reads a string that must never be shown. The space that a paste or a file leaves around it is dropped.
func (t *table) secret(key string) string {
	value := strings.TrimSpace(t.text(key))
	t.secrets.Secret(value)
	return value
}

// secretPairs reads variables or headers. A value that is one long word is guarded, whatever its name.
func (t *table) secretPairs(key string) map[string]string {
	pairs := t.pairs(key)
	t.secrets.Pairs(pairs)
	for _, value := range pairs {
		if len(value) >= 12 && !strings.Contains(value, " ") && !public(value) {
			t.guarded = append(t.guarded, value)
		}
		t.guardURLUser(value)
	}
	return pairs
}

func (s *session) keepURLSecrets(text string) {
	s.secrets.Within(text)
	s.guardURLUser(text)
}

// guardURLUser guards a user's name that has no password, since some services take their token there.
func (s *session) guardURLUser(text string) {
	if u, err := url.Parse(text); err == nil && u.User != nil {
		if _, has := u.User.Password(); !has {
			s.guarded = append(s.guarded, u.User.Username())
		}
	}
}
