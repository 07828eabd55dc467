package modhost

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/ganglion-rt/ganglion/internal/wasmmodule"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/diff"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// A Spec is a module as it is configured: a Go value or a guest.
type Spec struct {
	Name string
	Go   modules.Module
	Wasm *modules.Wasm
}

// A Loaded module is ready to start. Whoever has it must start or close it.
type Loaded struct {
	Spec
	value      modules.Module
	guest      *wasmmodule.Module
	engine     sandbox.Engine
	configured bool
}

// Load readies a module, and runs its Init if it is a guest.
func Load(ctx context.Context, spec Spec, opts sandbox.Options) (*Loaded, error) {
	m := &Loaded{Spec: spec, value: spec.Go, engine: opts.Engine}
	if spec.Wasm != nil {
		var err error
		if m.guest, err = wasmmodule.Load(ctx, spec.Name, *spec.Wasm, opts); err != nil {
			return nil, err
		}
		m.value = m.guest
	}
	return m, nil
}

// Close frees a guest.
func (m *Loaded) Close() {
	if m.guest != nil {
		_ = m.guest.Close() // nothing of it is left to act on
	}
}

// Same reports whether two specs are of the same guest with the same settings, or of equal Go values.
func (s Spec) Same(other Spec) bool {
	if other.Wasm != nil {
		return reflect.DeepEqual(s.Wasm, other.Wasm)
	}
	return reflect.ValueOf(other.Go).Comparable() && s.Go == other.Go
}

func (m *Loaded) is(spec Spec, engine sandbox.Engine) bool {
	return m.Same(spec) && (spec.Wasm == nil || m.engine == engine)
}

// A Plan is a set of configured modules, with those that are new or changed loaded. Making one changes nothing.
type Plan struct {
	kept   []string
	loaded []*Loaded
}

// Prepare makes a plan. running may be nil.
func Prepare(ctx context.Context, specs []Spec, opts sandbox.Options, running *Registry) (*Plan, error) {
	p := new(Plan)
	var errs []error
	for _, spec := range specs {
		var s *slot
		if running != nil {
			s = running.find(spec.Name)
		}
		if s != nil && !s.configured {
			errs = append(errs, fmt.Errorf("module %s was added by the program: %w", spec.Name, ErrExists))
		} else if s != nil && s.runs(spec, opts.Engine) {
			p.kept = append(p.kept, spec.Name)
		} else if m, err := Load(ctx, spec, opts); err != nil {
			errs = append(errs, err)
		} else {
			m.configured = true
			p.loaded = append(p.loaded, m)
		}
	}
	if err := errors.Join(errs...); err != nil {
		p.Discard()
		return nil, err
	}
	return p, nil
}

func (s *slot) runs(spec Spec, engine sandbox.Engine) bool {
	in := s.current.Load()
	return in != nil && in.module.is(spec, engine)
}

// Discard closes what has been loaded and not started.
func (p *Plan) Discard() {
	for _, m := range p.loaded {
		m.Close()
	}
	p.loaded = nil
}

// Prune removes the configured modules that a plan does not have.
func (r *Registry) Prune(ctx context.Context, p *Plan) (d diff.Diff, err error) {
	for _, s := range slices.Backward(r.list()) {
		planned := slices.Contains(p.kept, s.name) || slices.ContainsFunc(p.loaded, func(m *Loaded) bool { return m.Name == s.name })
		if s.configured && !planned {
			d.Removed = append(d.Removed, s.name)
			if failure := r.Remove(ctx, s.name); !errors.Is(failure, ErrUnknown) {
				err = errors.Join(err, failure)
			}
		}
	}
	return d, err
}

// Apply starts a plan's new modules and swaps in its changed ones. One that fails does not hold back the others.
func (r *Registry) Apply(ctx context.Context, p *Plan) (d diff.Diff, err error) {
	d.Kept = p.kept
	for _, m := range p.loaded {
		list := &d.Changed
		s, failure := r.change(ctx, m.Name)
		switch {
		case errors.Is(failure, ErrUnknown):
			list, failure = &d.Added, r.Add(ctx, m)
		case failure != nil:
			m.Close()
		default:
			failure = s.replace(ctx, m)
			s.settle()
		}
		if s := r.find(m.Name); s != nil && s.runs(m.Spec, m.engine) || failure == nil {
			*list = append(*list, m.Name)
		}
		err = errors.Join(err, failure)
	}
	p.loaded = nil
	return d, err
}
