package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// The reference stops five of the npm package server-memory, and starts them again until they are connected.
func BenchmarkReloadBesideRespawn(b *testing.B) {
	tools := os.Getenv("GANGLION_INTEROP")
	if tools == "" {
		b.Skip("make bench installs the Node servers")
	}
	r := newRig(b).start()
	without, connected := r.config, r.Subscribe(trace.ServerConnected)
	for n := range 5 {
		r.config.Servers = append(r.config.Servers, mcpl.Server{
			ID: fmt.Sprint("s", n), Command: filepath.Join(tools, "node/bin/node"),
			Args: []string{filepath.Join(tools, "node_modules/@modelcontextprotocol/server-memory/dist/index.js")},
		})
	}
	var respawns, reloads []time.Duration
	for range 8 {
		start := time.Now()
		_, err := r.Reload(ctx, without)
		must(b, err)
		_, err = r.Reload(ctx, r.config)
		must(b, err)
		for range r.config.Servers {
			<-connected.Events()
		}
		respawns = append(respawns, time.Since(start))
		for range 50 {
			start := time.Now()
			changes, err := r.Reload(ctx, r.config)
			if reloads = append(reloads, time.Since(start)); err != nil || len(changes.Changed)+len(changes.Added) > 0 {
				b.Fatal(changes, err)
			}
		}
	}
	compare(b, "p50-ms", ms(quantile(reloads, 0.5)), ms(quantile(respawns[1:], 0.5)))
}
