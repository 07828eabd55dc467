package admin

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/ganglion-rt/ganglion/internal/redact"
)

// minSecretBytes keeps placeholders such as "none" from blanking ordinary words.
const minSecretBytes = 6

// A Redactor takes known secrets out of text. The zero Redactor and a nil one know none. It is safe for concurrent use.
type Redactor struct {
	mu      sync.Mutex
	secrets []string
	filter  atomic.Pointer[redact.Filter]
}

// Add makes secrets known for good, since a replaced one may still turn up in an old error. It passes over those of
// fewer than six bytes.
func (r *Redactor) Add(secrets ...string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.secrets = append(r.secrets, secrets...)
	slices.Sort(r.secrets)
	r.secrets = slices.Compact(r.secrets)
	r.filter.Store(new(redact.NewFilter(r.secrets, minSecretBytes)))
}

func (r *Redactor) current() redact.Filter {
	if r == nil || r.filter.Load() == nil {
		return redact.Filter{}
	}
	return *r.filter.Load()
}

// Text returns text without its secrets.
func (r *Redactor) Text(text string) string { return r.current().Text(text) }

// JSON returns a document without the secrets in its string values. Its keys, numbers and layout stay as they are.
func (r *Redactor) JSON(data []byte) []byte { return r.current().JSON(data) }
