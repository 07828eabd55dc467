package toolbox

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
)

const (
	maxName        = 64
	maxDescription = 16 << 10
	// An adapter that has remembered maxAdaptedBytes starts afresh, and so lets go of the tools of earlier lists.
	maxAdaptedBytes = 64 << 20
	bytesPerTool    = 400 // beside its texts
)

// An adapter turns tools into ones that every provider takes, and remembers them. It is safe for concurrent use.
type adapter struct {
	mu    sync.Mutex
	known map[original]*adapted
	bytes int
}

// An original identifies a tool. Its schema is known by its address, since no source changes one in place.
type original struct {
	name, description string
	schema            *byte
	size              int
}

type adapted struct {
	content.Tool
	schema schema
	tokens int
	err    error
}

func (a *adapter) adapt(t content.Tool) *adapted {
	key := original{name: t.Name, description: t.Description, size: len(t.InputSchema)}
	if key.size > 0 {
		key.schema = &t.InputSchema[0]
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if known := a.known[key]; known != nil {
		return known
	}
	fresh := &adapted{Tool: content.Tool{Name: alias(t.Name), Description: text.Valid(text.Clip(t.Description, maxDescription))}}
	fresh.schema, fresh.err = adaptSchema(t.InputSchema)
	fresh.InputSchema = fresh.schema.json
	fresh.tokens = prompt.ToolTokens(fresh.Tool)
	size := bytesPerTool + len(t.Name) + len(t.Description) + key.size + len(fresh.schema.json) + len(fresh.schema.flat)
	if a.bytes += size; a.known == nil || a.bytes > maxAdaptedBytes {
		a.known, a.bytes = map[original]*adapted{}, size
	}
	a.known[key] = fresh
	return fresh
}

// alias depends on the name alone, so that the calls in a history keep their meaning as other tools come and go.
func alias(name string) string {
	if name != "" && len(name) <= maxName && tame(name) == name {
		return name
	}
	return hashed(name, "")
}

func hashed(name, salt string) string {
	sum := sha256.Sum256([]byte(salt + "\x00" + name))
	return fmt.Sprintf("%.55s_%x", cmp.Or(tame(name), "tool"), sum[:4])
}

func tame(name string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' {
			return r
		}
		return '_'
	}, name)
}
