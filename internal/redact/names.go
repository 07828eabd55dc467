package redact

import (
	"regexp"
	"slices"
	"strings"
)

var (
	nameWord = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)
	// acronymEnd parts "APIKey" and "JWTSecret".
	acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z]{2})`)

	secretWord = regexp.MustCompile(`^(\w*(token|secrets?|passwords?|passwd|passphrase)|authori[sz]ation|credentials?|` +
		`(api|app|access|auth|secret|private|master|admin|license|signing|encryption)?keys?)$`)
	// These name a secret only as the last word: DB_PASS does, and PASS_THROUGH does not.
	lastWords = []string{"auth", "bearer", "cookie", "jwt", "pass", "pat", "pw", "pwd"}
	// "tokens" are mostly counted, and name secrets only after one of these.
	kindsOfTokens = []string{"access", "api", "auth", "bearer", "bot"}
	// After a secret's word, one of these names something about the secret, as in TOKEN_FILE.
	aboutWords = strings.Fields(`alg algorithm arn audience budget cache cmd command count dir directory enabled encoding endpoint
		env expiration expires expiry field file filename folder format header host id issuer length lifetime limit location
		method mode name path policy prefix provider region required scheme scope scopes server size source store timeout ttl
		type uri url user username var variable vault version`)
	// Before "key", one of these makes it a key that opens nothing.
	openKeys = []string{"cache", "foreign", "partition", "public", "sort"}
)

// Named reports whether a variable, header, flag or setting is named like a secret. It goes by whole words, so
// API_KEY and botToken are, and KEYBOARD, MAX_TOKENS and TOKEN_FILE are not.
func Named(name string) bool {
	words := nameWord.FindAllString(acronymEnd.ReplaceAllString(name, "$1 $2"), -1)
	named, before := false, ""
	for i, word := range words {
		word = strings.ToLower(word)
		switch {
		case word == "key" && slices.Contains(openKeys, before):
		case secretWord.MatchString(word), word == "tokens" && slices.Contains(kindsOfTokens, before):
			named = true
		case i == len(words)-1 && slices.Contains(lastWords, word):
			named = name != "PWD"
		case slices.Contains(aboutWords, word):
			named = false
		}
		before = word
	}
	return named
}
