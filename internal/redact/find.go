package redact

import (
	"encoding/base64"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// maxNesting bounds the search of JSON, which may hold more JSON in its strings.
const maxNesting = 100

var (
	scheme     = regexp.MustCompile(`(?i)^(?:bearer|basic|bot|token|apikey|api-key|key) +(\S+)$`)
	bearer     = regexp.MustCompile(`(?i)(?:^|: *)bearer +([^\s"',;]+)$`)
	userInfo   = regexp.MustCompile(`[A-Za-z0-9]://[^\s/:@]*:([^\s/]*)@`)
	assignment = regexp.MustCompile(`(?:^|[\s?&;])([\w.-]+)=("[^"]*"|'[^']*'|[^\s&;]+)`)
	header     = regexp.MustCompile(`^([\w-]+): *(\S.*)$`)
	flags      = []string{"true", "false", "yes", "no", "on", "off"}
)

// Found gathers the secrets in settings. One may be listed twice.
type Found []string

// Secret adds a value that is known to be one. Of "Bearer TOKEN" and the like, the token is the secret.
func (f *Found) Secret(value string) {
	value = strings.TrimSpace(value)
	if parts := scheme.FindStringSubmatch(value); parts != nil {
		if len(parts[1]) < MinBytes && len(value) >= MinBytes {
			*f = append(*f, value)
		}
		if plain, err := base64.StdEncoding.DecodeString(parts[1]); err == nil && strings.EqualFold(value[:5], "basic") {
			_, password, _ := strings.Cut(string(plain), ":")
			f.add(password)
		}
		value = parts[1]
	}
	f.add(value)
}

func (f *Found) add(value string) {
	if value != "" {
		*f = append(*f, value)
	}
}

// Pair adds a value whose name is a secret's, and whatever [Found.Within] finds in it.
func (f *Found) Pair(name, value string) { f.pair(name, value, 0) }

func (f *Found) pair(name, value string, depth int) {
	if Named(name) && !slices.Contains(flags, strings.ToLower(value)) && !isFile(value) {
		f.Secret(value)
	}
	f.within(value, depth)
}

// isFile looks at the disk, since a key in base64 may begin with a slash too.
func isFile(value string) bool {
	if !filepath.IsAbs(value) {
		return false
	}
	_, err := os.Stat(value)
	return err == nil
}

// Pairs does so for variables or headers.
func (f *Found) Pairs(pairs map[string]string) {
	for name, value := range pairs {
		f.Pair(name, value)
	}
}

// Args adds the secrets of a command line, as in "--token VALUE" and "--token=VALUE".
func (f *Found) Args(args []string) {
	for i, arg := range args {
		if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.Contains(args[i-1], "=") && !strings.HasPrefix(arg, "-") &&
			!strings.HasPrefix(args[i-1], "--no-") {
			f.Pair(args[i-1], arg)
		} else {
			f.Within(arg)
		}
	}
}

// Within adds the secrets that a text names by itself: a URL's password, NAME=VALUE in a query or a connection
// string, a header's line, a bearer token, and the members of a JSON object.
func (f *Found) Within(text string) { f.within(text, 0) }

func (f *Found) within(text string, depth int) {
	if depth > maxNesting {
		return
	}
	if strings.HasPrefix(strings.TrimSpace(text), "{") {
		f.json("", gjson.Parse(text), depth+1)
		return
	}
	for _, parts := range userInfo.FindAllStringSubmatch(text, -1) {
		f.escaped(parts[1], url.PathUnescape)
	}
	for _, parts := range assignment.FindAllStringSubmatch(text, -1) {
		if value := strings.Trim(parts[2], `"'`); Named(parts[1]) && !isFile(value) && !slices.Contains(flags, strings.ToLower(value)) {
			f.escaped(value, url.QueryUnescape)
		}
	}
	if parts := bearer.FindStringSubmatch(text); parts != nil {
		f.add(parts[1])
	} else if parts := header.FindStringSubmatch(text); parts != nil && Named(parts[1]) {
		f.Secret(parts[2])
	}
}

func (f *Found) escaped(value string, unescape func(string) (string, error)) {
	f.add(value)
	if plain, err := unescape(value); err == nil && plain != value {
		f.add(plain)
	}
}

func (f *Found) json(name string, value gjson.Result, depth int) {
	switch {
	case depth > maxNesting:
	case value.IsArray():
		for _, item := range value.ForEach {
			f.json(name, item, depth+1)
		}
	case value.IsObject():
		// Each member of a table such as api_keys is a secret, whatever its own name.
		all := slices.ContainsFunc([]string{"secrets", "keys", "passwords"}, func(plural string) bool {
			return strings.HasSuffix(strings.ToLower(name), plural)
		})
		for key, member := range value.ForEach {
			if all {
				key.Str = name
			}
			f.json(key.Str, member, depth+1)
		}
	case value.Type == gjson.String, value.Type == gjson.Number:
		f.pair(name, value.String(), depth)
	}
}
