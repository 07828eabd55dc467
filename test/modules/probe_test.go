//go:build cgo

package modules

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/guests/guest"
	"github.com/ganglion-rt/ganglion/internal/memhost"
	"github.com/ganglion-rt/ganglion/internal/wasmmodule"
	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
	"github.com/ganglion-rt/ganglion/wasmabi/wasmtime"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	probeDir   = "../../guests/internal/probes/module"
	buildProbe = sync.OnceValues(func() ([]byte, error) { return guests.Build(context.Background(), probeDir) })
	// keptOpen has a probe on each engine, so that later loads share its compiled code.
	keptOpen = map[sandbox.Engine]*sandbox.Guest{}

	general  = modules.Place{Channel: modules.Channel{Server: "chat", ID: "general"}}
	inThread = modules.Place{Channel: general.Channel, Thread: "t1"}
	other    = modules.Place{Channel: modules.Channel{Server: "work", ID: "general"}}
)

// A rig is a host on one engine, and the module that was last started on it.
type rig struct {
	*testing.T
	engine sandbox.Engine
	host   *memhost.Host
	module *wasmmodule.Module
	hooks  modules.Hooks
}

func onEachEngine(t *testing.T, test func(*rig)) {
	for name, engine := range map[string]sandbox.Engine{"wazero": nil, "wasmtime": wasmtime.New()} {
		t.Run(name, func(t *testing.T) { test(&rig{T: t, engine: engine, host: memhost.New(time.Unix(1_900_000_000, 0))}) })
	}
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// load loads the probe, unless w has a guest.
func (r *rig) load(config string, w modules.Wasm) (*wasmmodule.Module, error) {
	if w.Source.Config = []byte(config); w.Source.Wasm == nil {
		wasm, err := buildProbe()
		r.check(err)
		w.Source.Name, w.Source.Wasm = "probe.wasm", wasm
		if keptOpen[r.engine] == nil {
			keptOpen[r.engine], err = sandbox.Load(r.Context(), sandbox.Source{Wasm: wasm}, sandbox.Options{Engine: r.engine})
			r.check(err)
		}
	}
	return wasmmodule.Load(r.Context(), "probe", w, sandbox.Options{Engine: r.engine})
}

func (r *rig) start(config string, w modules.Wasm) {
	r.Helper()
	m, err := r.load(config, w)
	r.check(err)
	r.Cleanup(func() { _ = m.Close() })
	r.module = m
	r.hooks, err = m.Start(r.Context(), r.host)
	r.check(err)
}

func allow(permissions ...string) modules.Wasm { return modules.Wasm{Allow: permissions} }

func (r *rig) call(tool int, place modules.Place, input []byte) string {
	result, err := r.hooks.Tools[tool].Run(r.Context(), modules.Turn{Message: modules.Message{Place: place}}, input)
	switch {
	case err != nil:
		return "fault: " + err.Error()
	case result.IsError:
		return "error: " + content.JoinText(result.Content)
	}
	return content.JoinText(result.Content)
}

func input(ops ...string) []byte {
	var list []map[string]string
	for _, op := range ops {
		parts := append(strings.SplitN(op, " ", 3), "", "")
		list = append(list, map[string]string{"op": parts[0], "key": parts[1], "value": parts[2]})
	}
	encoded, _ := json.Marshal(map[string]any{"ops": list})
	return encoded
}

// do makes one call of the probe, with each operation written as "OP KEY VALUE".
func (r *rig) do(place modules.Place, ops ...string) string { return r.call(0, place, input(ops...)) }

func (r *rig) expect(want string, place modules.Place, ops ...string) {
	r.Helper()
	if got := r.do(place, ops...); !guest.Match(want, got) {
		r.Errorf("%.60q: got %.400q, want %.400q", ops[max(0, len(ops)-4):], got, want)
	}
}

// expectEvents lets time pass, and compares all that has been emitted.
func (r *rig) expectEvents(after time.Duration, want ...string) {
	r.Helper()
	r.check(r.host.Advance(r.Context(), after, r.hooks.Timer))
	var got []string
	for _, e := range r.host.TakeEvents() {
		got = append(got, e.Place.Channel.Server+"#"+cmp.Or(e.Place.Thread, "-")+" "+content.JoinText(e.Content))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		r.Errorf("got the events %q, want %q", got, want)
	}
}
