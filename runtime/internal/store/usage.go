package store

import (
	"context"
	"fmt"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const maxUsageRows = 10_000

func day(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// addUsage ends an INSERT into a table of usage, which it calls u.
const addUsage = ` DO UPDATE SET requests = u.requests + 1, input = u.input + excluded.input, output = u.output + excluded.output,
	cache_read = u.cache_read + excluded.cache_read, cache_write = u.cache_write + excluded.cache_write,
	cost = coalesce(u.cost + excluded.cost, u.cost, excluded.cost)`

// spend records an answer, and the share in it of the turn that asked, if one did.
func (t turnTx) spend(s conversation.Spent, turn *conversation.Turn) {
	today, e := day(time.UnixMilli(t.nowMS)), trace.Event{Kind: trace.ModelAnswered}
	t.Exec(`INSERT INTO usage AS u VALUES (?, ?, ?, 1, ?, ?, ?, ?, ?) ON CONFLICT (day, agent, model)`+addUsage,
		today, s.Agent, s.Model, s.Input, s.Output, s.CacheRead, s.CacheWrite, s.Cost)
	if turn != nil {
		e = turn.About(trace.ModelAnswered)
		t.Exec(`INSERT INTO shares AS u VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?, ?) ON CONFLICT (day, author, conversation, channel)`+addUsage,
			today, turn.Wake.Author(), turn.Conversation.ID, turn.Wake.ChannelRow, s.Input, s.Output, s.CacheRead, s.CacheWrite, s.Cost)
	}
	e.Agent, e.Usage, e.Duration = s.Agent, s.Usage, s.Took
	t.emit(e)
}

// Aside stores what a run that is not stored spends and posts: a one-shot run of an agent, or a server's inference.
func (ts Turns) Aside(ctx context.Context, agent string, spent *conversation.Spent, posts []conversation.Post) error {
	return ts.s.write(ctx, func(t *tx) {
		if spent != nil {
			turnTx{t}.spend(*spent, nil)
		}
		for _, post := range posts {
			turnTx{t}.postFor(&conversation.Turn{Conversation: conversation.Conversation{Agent: agent}}, post)
		}
	})
}

// spentToday also reports whether any of it had a price.
func spentToday(c *sqldb.Conn) (spent wake.Spending, priced bool) {
	const tokens = `coalesce(sum(input + output + cache_read + cache_write), 0)`
	today := day(time.Now())
	c.Row(`SELECT `+tokens+`, coalesce(sum(cost), 0), count(cost) > 0 FROM usage WHERE day = ?`, today)(&spent.Tokens, &spent.Cost, &priced)
	spent.ByAuthor = func(author string) int {
		return int(c.Number(`SELECT `+tokens+` FROM shares WHERE day = ? AND author = ?`, today, author))
	}
	return spent, priced
}

// Budget returns the wait for the next day's budgets, or the zero wait if none of today's is spent for an author.
func (ts Turns) Budget(ctx context.Context, author string) (wait conversation.Wait, err error) {
	if g := ts.s.gate.Load(); g.HasBudget() {
		err = ts.s.read(ctx, func(c *sqldb.Conn) {
			spent, _ := spentToday(c)
			wait = g.Budget(spent, author, time.Now())
		})
	}
	return wait, err
}

// Usage implements [record.Reader].
func (r *Reader) Usage(ctx context.Context, since time.Time) ([]record.Usage, error) {
	usage := []record.Usage{}
	err := r.read(ctx, func(c *sqldb.Conn) {
		for row := range c.Rows(`SELECT day, agent, model, requests, input, output, cache_read, cache_write, cost FROM usage
			WHERE day >= ? ORDER BY day, agent, model`, day(since)) {
			var u record.Usage
			row(&u.Day, &u.Agent, &u.Model, &u.Requests, &u.Input, &u.Output, &u.CacheRead, &u.CacheWrite, &u.Cost)
			usage = append(usage, u)
		}
	})
	return usage, err
}

// UsageBy implements [record.Reader].
func (r *Reader) UsageBy(ctx context.Context, by record.UsageKey, since time.Time) ([]record.Usage, error) {
	var u record.Usage
	var name *string
	var query string
	switch by {
	case record.ByAgent:
		name, query = &u.Agent, sumsBy("agent", "usage")
	case record.ByModel:
		name, query = &u.Model, sumsBy("model", "usage")
	case record.ByAuthor:
		name, query = &u.Author, sumsBy("author", "shares")
	case record.ByChannel:
		name, query = &u.Channel, sumsBy(`(SELECT server || '/' || name FROM channels WHERE id = channel)`, "shares")
	default:
		return nil, fmt.Errorf("usage can be summed by agent, model, author or channel, and not by %q", by)
	}
	usage := []record.Usage{}
	err := r.read(ctx, func(c *sqldb.Conn) {
		for row := range c.Rows(query, day(since), maxUsageRows) {
			row(name, &u.Requests, &u.Input, &u.Output, &u.CacheRead, &u.CacheWrite, &u.Cost)
			usage = append(usage, u)
		}
	})
	return usage, err
}

func sumsBy(key, table string) string {
	return `SELECT ` + key + `, sum(requests), sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cost)
		FROM ` + table + ` WHERE day >= ? GROUP BY 1 ORDER BY sum(input + output + cache_read + cache_write) DESC, 1 LIMIT ?`
}
