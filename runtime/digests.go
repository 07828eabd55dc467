package runtime

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/runtime/internal/cluster"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// digests sums up each part of a configuration, so that nodes can compare theirs. It leaves out secrets, Go's functions,
// and the folders in which a node keeps its files.
func (s *settings) digests(secrets *redact.Set) cluster.Digests {
	digests, filter := cluster.Digests{}, secrets.Filter()
	put := func(part string, values ...any) {
		data, _ := json.Marshal(values) // none holds a function
		sum := sha256.Sum256([]byte(filter.Text(string(data))))
		digests[part] = hex.EncodeToString(sum[:8])
	}
	source := func(src sandbox.Source) []string {
		return []string{sandbox.Source{Wasm: src.Wasm, Entry: src.Entry}.Hash(), string(src.Config)}
	}
	put("policy", source(s.Policy.Source), s.Policy.Limits, string(s.Policy.Data), s.DefaultAgent)
	put("gate", s.Gate)
	put("people", s.People)
	put("limits", s.Limits, s.Retention)
	put("schedules", fmt.Sprint(s.Schedules), s.Timezone.String()) // zones are equal by their names
	put("webhooks", s.Webhooks)
	for _, a := range s.Agents {
		var infos []model.Info
		for _, m := range append([]model.Model{a.Model}, a.Fallback...) {
			infos = append(infos, m.Info())
		}
		p := plain(a)
		put("agents."+a.Name, infos, p.tools, fmt.Sprintf("%+v", p.settings))
	}
	for _, server := range s.Servers {
		if server.Command, server.Dir = filepath.Base(server.Command), ""; server.Endpoint != "" {
			server.Command, server.Args = "", nil
		}
		put("servers."+server.ID, server)
	}
	for _, m := range s.Modules {
		if m.Wasm == nil {
			put("modules."+m.Name, fmt.Sprintf("%T", m.Go))
			continue
		}
		wasm := *m.Wasm
		wasm.Source = sandbox.Source{}
		put("modules."+m.Name, source(m.Wasm.Source), wasm)
	}
	return digests
}

// differingParts names the parts that two configurations do not have alike.
func differingParts(a, b cluster.Digests) []string {
	parts := slices.Concat(slices.Collect(maps.Keys(a)), slices.Collect(maps.Keys(b)))
	slices.Sort(parts)
	return slices.DeleteFunc(slices.Compact(parts), func(part string) bool { return a[part] == b[part] })
}
