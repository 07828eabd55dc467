package admin

import (
	"context"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// A statusCollector turns the runtime's status into metrics at each scrape.
type statusCollector struct{ rt *runtime.Runtime }

// Describe names nothing beforehand, which leaves the collector unchecked: its series follow the servers.
func (statusCollector) Describe(chan<- *prometheus.Desc) {}

func (c statusCollector) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), statusTimeout)
	defer cancel()
	s, err := c.rt.Status(ctx)
	emit := func(kind prometheus.ValueType, name, help string, value float64, labels prometheus.Labels) {
		metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("ganglion_"+name, help, nil, labels), kind, value)
	}
	gauge := func(name, help string, value float64) { emit(prometheus.GaugeValue, name, help, value, nil) }
	up := err == nil && s.State != runtime.StateStopped
	gauge("up", "Whether the runtime has not stopped, and can read its store.", oneIf(up))
	if !up {
		return
	}
	for kind, n := range map[string]int{
		"input": s.Usage.Input, "output": s.Usage.Output, "cache_read": s.Usage.CacheRead, "cache_write": s.Usage.CacheWrite,
	} {
		emit(prometheus.CounterValue, "tokens_total", "Tokens used.", float64(n), prometheus.Labels{"type": kind})
	}
	for _, kind := range trace.Kinds() { // even at zero, so that a rate sees the first of each
		emit(prometheus.CounterValue, "events_total", "Trace events.", float64(s.Counts[kind]), prometheus.Labels{"kind": string(kind)})
	}
	gauge("store_writable", "Whether the store takes writes.", oneIf(s.Store == runtime.StoreOK))
	if s.NoLeader { // the rest is not known, and a zero would end an alert
		return
	}
	gauge("quiesced", "Whether an operator has quiesced the runtime.", oneIf(s.State == runtime.StateQuiesced))
	gauge("held", "Whether routing is held.", oneIf(s.Hold != ""))
	gauge("conversations", "Live conversations, trunks included.", float64(s.Conversations))
	gauge("parked", "Events and replies that wait for a retry.", float64(s.Parked))
	gauge("backlog", "Events that are stored and not yet routed.", float64(s.Backlog))
	gauge("turns", "Turns that are under way.", float64(s.Turns))
	gauge("unsent_replies", "Replies that are stored and not yet delivered.", float64(s.Unsent))
	gauge("tokens_today", "Tokens used since midnight UTC.", float64(s.TokensToday))
	if s.CostToday != nil {
		gauge("cost_today", "Money spent since midnight UTC, by the models' prices.", *s.CostToday)
	}
	gauge("budget_spent", "Whether the day's budget is stopping wakes.", oneIf(s.BudgetSpent))
	for _, server := range s.Servers {
		emit(prometheus.GaugeValue, "server_connected", "Whether a server is connected.",
			oneIf(server.State == mcpl.StateConnected), prometheus.Labels{"server": server.ID})
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
