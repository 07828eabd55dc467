package admin

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const statusTimeout = 5 * time.Second

// Monitor returns a handler for /metrics, /healthz and /readyz. It needs no token, and shows no text from any
// channel: its only labels are fixed words and the ids of servers. It follows the runtime until that stops, so make
// one for each runtime.
func Monitor(rt *runtime.Runtime) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(statusCollector{rt}, timings(rt), collectors.NewGoCollector(),
		collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	mux.Handle("GET /healthz", probe(rt, func(s runtime.Status) string {
		if s.State == runtime.StateStopped {
			return string(s.State)
		}
		return ""
	}))
	mux.Handle("GET /readyz", probe(rt, func(s runtime.Status) string {
		switch {
		case s.State != runtime.StateRunning && s.State != runtime.StateFollowing:
			return string(s.State)
		case s.NoLeader && len(s.Nodes) == 0:
			return "the database cannot be reached"
		case s.NoLeader:
			return "no leader answers"
		case s.Store != runtime.StoreOK:
			return "the store takes no writes"
		case s.Hold != "":
			return "routing is held"
		}
		return ""
	}))
	return mux
}

// probe answers 200 when the runtime can report its status, and objection finds nothing in it.
func probe(rt *runtime.Runtime, objection func(runtime.Status) string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, cancel := context.WithTimeout(r.Context(), statusTimeout)
		defer cancel()
		if status, err := rt.Status(ctx); err != nil {
			http.Error(w, "no status", http.StatusServiceUnavailable)
		} else if why := objection(status); why != "" {
			http.Error(w, why, http.StatusServiceUnavailable)
		} else {
			fmt.Fprintln(w, "ok")
		}
	}
}

// timings come from events, so under a flood they are a sample. The counts in a status are exact.
func timings(rt *runtime.Runtime) prometheus.Collector {
	histogram := prometheus.NewHistogramVec(prometheus.HistogramOpts{
		Name: "ganglion_call_duration_seconds", Help: "How long models and tools took to answer or to fail.",
		Buckets: []float64{0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30, 60, 300},
	}, []string{"callee", "result"})
	subscription := rt.Subscribe(trace.ModelAnswered, trace.ModelFailed, trace.ToolCalled)
	go func() {
		for e := range subscription.Events() {
			callee, result := "model", "ok"
			if e.Kind == trace.ToolCalled {
				callee = "tool"
			}
			if e.Error != "" {
				result = "error"
			}
			histogram.WithLabelValues(callee, result).Observe(e.Duration.Seconds())
		}
	}()
	return histogram
}
