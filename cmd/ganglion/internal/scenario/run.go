package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/ganglion-rt/ganglion/guests/guest"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// A Result is how a scenario went. It ends at the first step that fails.
type Result struct {
	Name    string   `json:"name"`
	Failure *Failure `json:"failure,omitempty"`
}

// A Failure is a step that did not go as expected.
type Failure struct {
	Step   int      `json:"step"` // from 1
	What   string   `json:"what"`
	Diff   []string `json:"diff"` // each line begins with "- " if it was only expected, "+ " if it only happened, or "  "
	Reason string   `json:"reason,omitempty"`
	Output string   `json:"output,omitempty"` // what the guest printed during the step
	Stack  []string `json:"stack,omitempty"`  // of a fault
}

// effects are what a step did.
type effects struct {
	lines  []string
	reason string
	fault  error
}

func (e *effects) add(head, text string) {
	if text != "" {
		head += ": " + text
	}
	e.lines = append(e.lines, head)
}

func (e *effects) fail(fault error) {
	e.fault = fault
	e.add("fault", fault.Error())
}

// A player is a loaded guest. begin starts a scenario from nothing, and returns what plays its steps.
type player interface {
	begin(ctx context.Context, start time.Time) (playFunc, error)
	Close() error
}

type playFunc func(context.Context, *Step) (effects, error)

// Run runs a file's scenarios on a guest, and hands each result to report. Its error is for a file or a guest that
// cannot be run at all.
func Run(ctx context.Context, f *File, source sandbox.Source, opts sandbox.Options, report func(Result)) error {
	core, printed := observer.New(zap.InfoLevel)
	opts.Logger, opts.Agents, source.Entry = zap.New(core), f.Agents, f.Entry
	var p player
	defer func() {
		if p != nil {
			_ = p.Close()
		}
	}()
	for _, s := range f.Scenarios {
		if s.Config == nil {
			s.Config = f.Config
		}
		config, err := s.Config.json()
		if err == nil && (p == nil || !slices.Equal(config, source.Config)) {
			if p != nil {
				_ = p.Close()
			}
			source.Config = config
			p, err = load(ctx, f, source, opts)
		}
		var failure *Failure
		if err == nil {
			failure, err = s.run(ctx, p, printed)
		}
		if err != nil {
			return fmt.Errorf("%q: %w", s.Name, err)
		}
		report(Result{s.Name, failure})
	}
	return nil
}

func (t table) json() ([]byte, error) {
	if t == nil {
		return []byte("{}"), nil
	}
	return json.Marshal(t)
}

func load(ctx context.Context, f *File, source sandbox.Source, opts sandbox.Options) (player, error) {
	g, err := sandbox.Load(ctx, source, opts)
	if err != nil {
		return nil, err
	}
	if g.Manifest().Role == wasmabi.RolePolicy {
		return policyPlayer{g, f.Agents}, nil
	}
	_ = g.Close()
	return loadModule(ctx, f, source, opts)
}

func (s *Scenario) run(ctx context.Context, p player, printed *observer.ObservedLogs) (*Failure, error) {
	play, err := p.begin(ctx, s.Start)
	if err != nil {
		return nil, err
	}
	for i := range s.Steps {
		step := &s.Steps[i]
		printed.TakeAll()
		got, err := play(ctx, step)
		if err != nil {
			return nil, fmt.Errorf("step %d: %w", i+1, err)
		}
		if failure := step.judge(got); failure != nil {
			failure.Step, failure.Output = i+1, output(printed.TakeAll())
			return failure, nil
		}
	}
	return nil, nil
}

func (s *Step) judge(got effects) *Failure {
	want := slices.DeleteFunc(slices.Clone(got.lines), func(line string) bool { return strings.HasPrefix(line, "fault: ") })
	if s.Expect != nil {
		want = *s.Expect
	}
	lines, same := diff(want, got.lines)
	if s.Reason != "" && !guest.Match(s.Reason, got.reason) {
		lines, same = append(lines, "- reason: "+s.Reason, "+ reason: "+got.reason), false
		got.reason = ""
	}
	if same {
		return nil
	}
	failure := &Failure{What: s.String(), Diff: lines, Reason: got.reason}
	if fault, ok := errors.AsType[*sandbox.Fault](got.fault); ok {
		failure.Stack = fault.Stack
	}
	return failure
}

// output gives a panic once, though a policy that faults is tried twice.
func output(entries []observer.LoggedEntry) string {
	var texts []string
	for _, entry := range entries {
		if text, ok := entry.ContextMap()["text"].(string); ok {
			texts = append(texts, text)
		}
	}
	firstLine := func(text string) string { line, _, _ := strings.Cut(text, "\n"); return line }
	return strings.Join(slices.CompactFunc(texts, func(a, b string) bool {
		return strings.Contains(a, "panic") && firstLine(a) == firstLine(b)
	}), "\n")
}
