// Package sandbox loads a WebAssembly guest and calls it, so that no guest can hang, crash or exhaust the host.
//
// [Load] rewrites the guest to count its own work and call depth, checks it against the ABI, compiles it on an
// [Engine] and runs its Init. The resulting [Guest] serves concurrent calls from a pool of instances, and drops an
// instance after any [Fault]. Work is counted and not timed, so a busy machine never faults a good guest.
package sandbox

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/internal/engine"
)

// An Engine compiles and runs guests. The default is wazero, and package wasmtime has the other. Engines own no
// resources, and can be compared with ==. Only this module can implement one, and only Name is for its users.
type Engine interface {
	Name() string
	engine.Compiler
}

// A Source is a guest and its settings.
type Source struct {
	Name   string // its file, named in every error
	Wasm   []byte
	Entry  string // which guest to be, for a binary that holds several
	Config []byte // a JSON object; empty means {}
}

// Hash identifies the wasm, entry and config.
func (s Source) Hash() string { return s.hash(hash(s.Wasm)) }

func (s Source) hash(wasmHash string) string {
	return hash([]byte(wasmHash), []byte(s.Entry), s.config())
}

func (s Source) config() []byte {
	if len(s.Config) == 0 {
		return []byte("{}")
	}
	return s.Config
}

func hash(parts ...[]byte) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:", len(part))
		h.Write(part)
	}
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// Options say how a guest is run. The zero value works.
type Options struct {
	Engine Engine // nil: wazero
	Limits Limits
	Agents []string     // the configured agents, the default one first
	Role   wasmabi.Role // the role that the guest must have; 0: either
	Logger *zap.Logger  // takes what the guest prints; nil: nothing does
	// CacheDir holds compiled code between runs, and so must be writable by this user alone. Empty means a directory
	// under [os.UserCacheDir], and "off" none. A cache that fails costs only time. Open guests of the same binary
	// and cache use one copy of its compiled code, and share no memory or state.
	CacheDir string
}

// Load readies a guest for calls. The caller must close it. A module's permissions are for the caller to check.
func Load(ctx context.Context, source Source, opts Options) (*Guest, error) {
	g := &Guest{
		name:   cmp.Or(source.Name, "guest"),
		limits: opts.Limits.WithDefaults(),
	}
	g.log = newGuestLog(opts.Logger, g.name, g.limits.LogBytes)
	wasmHash := hash(source.Wasm)
	var err error
	if g.compiled, err = acquireCompiled(ctx, source.Wasm, wasmHash, g.limits, opts); err != nil {
		return nil, fmt.Errorf("%s: %w", g.name, err)
	}
	identity := [][]byte{[]byte(source.hash(wasmHash))}
	for _, agent := range opts.Agents {
		identity = append(identity, []byte(agent))
	}
	g.hash = hash(identity...)
	g.init = wasmabi.Init{
		Config:   slices.Clone(source.config()),
		Agents:   slices.Clone(opts.Agents),
		Entry:    source.Entry,
		Features: wasmabi.Features(),
		Limits: wasmabi.DecisionLimits{
			Actions: g.limits.Actions, StateBytes: g.limits.StateBytes, Timers: g.limits.Timers, Bindings: g.limits.Bindings,
		},
	}

	g.pool = newPool(g.limits, g.instantiate)
	first, err := g.pool.get(ctx, "")
	if err != nil {
		_ = g.Close()
		if g.isProgram && !g.initializes {
			err = fmt.Errorf("%w; it is built as a program and not as a library (in Go, use -buildmode=c-shared)", err)
		}
		return nil, err
	}
	g.manifest = *first.manifest
	g.pool.put(first, true)
	if err := checkManifest(&g.manifest, opts.Role, g.callsHost); err != nil {
		_ = g.Close()
		return nil, fmt.Errorf("%s: %w", g.name, err)
	}
	return g, nil
}
