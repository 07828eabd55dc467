// Package toolbox turns tools from many sources into one list that every provider takes, and maps the model's calls
// back. One tool that a provider would refuse fails a whole request, so each is adapted or else left out.
package toolbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/internal/tokens"
)

const (
	maxName        = 64
	maxDescription = 16 << 10
	maxRemembered  = 20_000
)

// A Tool is one that may be offered, under its full name.
type Tool struct {
	content.Tool
	Server string // if it is a server's
	Run    func(ctx context.Context, input json.RawMessage) (content.Result, error)
}

// A Box is the tools of one request.
type Box struct {
	Offered []content.Tool // as the provider is given them
	Tokens  int
	byAlias map[string]Tool
}

// Find returns the tool that the model means by a name.
func (b *Box) Find(alias string) (Tool, bool) {
	tool, found := b.byAlias[alias]
	return tool, found
}

// A Packer fills boxes, and remembers what it has worked out about each tool. It is safe for concurrent use.
type Packer struct {
	log *zap.Logger

	mu    sync.Mutex
	known map[[sha256.Size]byte]*adapted
}

type adapted struct {
	content.Tool
	tokens int
	err    error
	warned bool
}

// NewPacker returns a packer that warns once about each tool that it leaves out.
func NewPacker(log *zap.Logger) *Packer {
	return &Packer{log: log, known: map[[sha256.Size]byte]*adapted{}}
}

// Pack takes tools in order, as far as they fit a budget of tokens. refused says which a provider has refused.
func (p *Packer) Pack(tools []Tool, budget int, refused func(content.Tool) bool) *Box {
	p.mu.Lock()
	defer p.mu.Unlock()
	box := &Box{byAlias: make(map[string]Tool, len(tools))}
	for _, tool := range tools {
		a := p.adapt(tool.Tool)
		offer := a.Tool
		if _, taken := box.byAlias[offer.Name]; taken {
			offer.Name = hashed(tool.Name, tool.Server)
		}
		_, taken := box.byAlias[offer.Name]
		switch {
		case a.err != nil:
			p.leaveOut(tool, a, a.err)
		case taken:
			p.leaveOut(tool, a, errors.New("another tool has its name"))
		case refused(offer):
			p.leaveOut(tool, a, errors.New("the provider refuses requests that offer it"))
		case box.Tokens+a.tokens > budget:
			p.leaveOut(tool, a, errors.New("the tools would fill more than half of the model's context; filter some out"))
		default:
			box.Offered, box.Tokens = append(box.Offered, offer), box.Tokens+a.tokens
			box.byAlias[offer.Name] = tool
		}
	}
	return box
}

func (p *Packer) leaveOut(tool Tool, a *adapted, why error) {
	if !a.warned {
		a.warned = true
		p.log.Warn("a tool is left out", zap.String("tool", tool.Name), zap.Error(why))
	}
}

// Fingerprint is equal for tools that a model cannot tell apart.
func Fingerprint(t content.Tool) [sha256.Size]byte {
	return sha256.Sum256(append([]byte(t.Name+"\x00"+t.Description+"\x00"), t.InputSchema...))
}

func (p *Packer) adapt(t content.Tool) *adapted {
	key := Fingerprint(t)
	if a := p.known[key]; a != nil {
		return a
	}
	if len(p.known) >= maxRemembered {
		clear(p.known)
	}
	a := &adapted{Tool: content.Tool{Name: alias(t.Name), Description: text.Valid(text.Clip(t.Description, maxDescription))}}
	a.InputSchema, a.err = AdaptSchema(t.InputSchema)
	a.tokens = tokens.Tool(a.Tool)
	p.known[key] = a
	return a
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
