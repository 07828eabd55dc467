package store

import "context"

// Counts sum up what a store holds.
type Counts struct {
	Conversations, Parked, Backlog, Turns, Unsent, TokensToday int
	BudgetSpent                                                bool
}

// Counts counts what is live, waiting or parked.
func (s *Store) Counts(ctx context.Context) (n Counts, err error) {
	err = s.read(ctx, func(c *conn) {
		c.row(`SELECT (SELECT count(*) FROM conversations WHERE live), (SELECT count(*) FROM parked),
			(SELECT count(*) FROM turns WHERE outcome = 'running'),
			(SELECT count(*) FROM outbox WHERE state IN ('pending', 'sent'))`)(&n.Conversations, &n.Parked, &n.Turns, &n.Unsent)
		n.TokensToday = c.tokensToday()
	})
	n.Backlog, n.BudgetSpent = s.backlog.total(), s.gate.Load().Budget(n.TokensToday) != ""
	return n, err
}
