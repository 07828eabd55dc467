package admin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// minSecretBytes keeps placeholders such as "none" from blanking ordinary words.
const minSecretBytes = 6

// A Redactor takes known secrets out of text. The zero Redactor and a nil one know none. It is safe for concurrent use.
type Redactor struct {
	mu       sync.Mutex
	forms    []string
	replacer atomic.Pointer[strings.Replacer]
}

// Add makes secrets known for good, since a replaced one may still turn up in an old error. It passes over those of
// fewer than six bytes.
func (r *Redactor) Add(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, secret := range secrets {
		// A server may print a secret inside JSON or a URL, and its output is read line by line.
		quoted, _ := json.Marshal(secret)
		forms := append(strings.Split(secret, "\n"), secret, string(quoted[1:len(quoted)-1]), url.QueryEscape(secret))
		for _, form := range forms {
			if min(len(secret), len(form)) >= minSecretBytes && !slices.Contains(r.forms, form) {
				r.forms = append(r.forms, form)
			}
		}
	}
	if len(r.forms) == 0 {
		return
	}
	// The longest go first, so that a secret that begins with another is taken out whole.
	slices.SortFunc(r.forms, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, form := range r.forms {
		pairs = append(pairs, form, "[redacted]")
	}
	r.replacer.Store(strings.NewReplacer(pairs...))
}

// Text returns text without its secrets.
func (r *Redactor) Text(text string) string {
	if r == nil || r.replacer.Load() == nil {
		return text
	}
	return r.replacer.Load().Replace(text)
}

// JSON returns a document without the secrets in its string values. Its keys, numbers and layout stay as they are.
func (r *Redactor) JSON(data []byte) []byte {
	if r == nil || r.replacer.Load() == nil {
		return data
	}
	out := make([]byte, 0, len(data))
	for {
		start := bytes.IndexByte(data, '"')
		if start < 0 {
			return append(out, data...)
		}
		end := start + 1
		for ; end < len(data) && data[end] != '"'; end++ {
			if data[end] == '\\' {
				end++
			}
		}
		end = min(end+1, len(data))
		literal, rest := data[start:end], data[end:]
		var text string
		if !bytes.HasPrefix(rest, []byte(":")) && json.Unmarshal(literal, &text) == nil {
			if redacted := r.Text(text); redacted != text {
				literal, _ = json.Marshal(redacted)
			}
		}
		out, data = append(append(out, data[:start]...), literal...), rest
	}
}
