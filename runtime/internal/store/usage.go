package store

import (
	"context"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// Spent is the cost of one answer of a model.
type Spent struct {
	Agent string
	Model string
	Took  time.Duration
	model.Usage
}

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func (t *tx) spend(s Spent, about trace.Event) {
	t.exec(`INSERT INTO usage VALUES (?, ?, ?, 1, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET requests = requests + 1,
			input = input + excluded.input, output = output + excluded.output,
			cache_read = cache_read + excluded.cache_read, cache_write = cache_write + excluded.cache_write`,
		day(time.Now()), s.Agent, s.Model, s.Input, s.Output, s.CacheRead, s.CacheWrite)
	about.Agent, about.Usage, about.Duration = s.Agent, s.Usage, s.Took
	t.emit(about)
}

// Spend records an answer that belongs to no turn.
func (s *Store) Spend(ctx context.Context, spent Spent) error {
	return s.write(ctx, func(t *tx) { t.spend(spent, trace.Event{Kind: trace.ModelAnswered}) })
}

func (c *conn) tokensToday() int {
	return int(c.number(`SELECT sum(input + output + cache_read + cache_write) FROM usage WHERE day = ?`, day(time.Now())))
}

// Budget says why nothing more may be spent today, or returns "".
func (s *Store) Budget(ctx context.Context) (limit string, err error) {
	err = s.read(ctx, func(c *conn) { limit = s.gate.Load().Budget(c.tokensToday()) })
	return limit, err
}

// Usage implements [record.Reader].
func (r *Reader) Usage(ctx context.Context, since time.Time) ([]record.Usage, error) {
	usage := []record.Usage{}
	err := r.read(ctx, func(c *conn) {
		for row := range c.rows(`SELECT day, agent, model, requests, input, output, cache_read, cache_write FROM usage
			WHERE day >= ? ORDER BY day, agent, model`, day(since)) {
			var u record.Usage
			row(&u.Day, &u.Agent, &u.Model, &u.Requests, &u.Input, &u.Output, &u.CacheRead, &u.CacheWrite)
			usage = append(usage, u)
		}
	})
	return usage, err
}
