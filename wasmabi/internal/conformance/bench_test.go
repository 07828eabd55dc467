//go:build cgo

package conformance

import (
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// BenchmarkMetering times one decision, encoding included, by a guest as it was built and by its metered form. The two
// take turns, so that a busy machine slows both alike.
func BenchmarkMetering(b *testing.B) {
	route := event()
	for _, language := range []string{"go", "rust"} {
		wasm, err := guests.Build(b.Context(), "../../../guests/starters/"+language+"-policy")
		check(b, err)
		for _, e := range engines {
			b.Run(language+"/"+e.Name(), func(b *testing.B) {
				const turn = 200
				both := []*bare{loadBare(b, e, wasm, false, new(wasmabi.Init)), loadBare(b, e, wasm, true, new(wasmabi.Init))}
				var took [2]time.Duration
				request, response := &wasmabi.Request{Route: route}, new(wasmabi.Response)
				for b.Loop() {
					for i, g := range both {
						start := time.Now()
						for range turn {
							if err := g.exchange(request, response); err != nil || response.Decision.Reason != "addressed" {
								b.Fatal(response, err)
							}
						}
						took[i] += time.Since(start)
					}
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(float64(took[0])/turn/float64(b.N), "unmetered-ns")
				b.ReportMetric(float64(took[1])/turn/float64(b.N), "metered-ns")
				b.ReportMetric(float64(took[1])/float64(took[0]), "ratio")
			})
		}
	}
}
