package store

import (
	"context"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// Counts sum up what a store holds.
type Counts struct {
	Conversations, Parked, Backlog, Turns, Unsent, TokensToday, Approvals int
	CostToday                                                             *float64 // nil if nothing had a price
	BudgetSpent                                                           bool
}

// Counts counts what is live, waiting or parked.
func (s *Store) Counts(ctx context.Context) (n Counts, err error) {
	err = s.read(ctx, func(c *sqldb.Conn) {
		c.Row(`SELECT (SELECT count(*) FROM conversations WHERE live), (SELECT count(*) FROM parked),
			(SELECT count(*) FROM outbox WHERE state IN ('pending', 'sent')),
			(SELECT count(*) FROM approvals WHERE due_ms IS NOT NULL AND state = 'waiting')`)(&n.Conversations, &n.Parked, &n.Unsent, &n.Approvals)
		spent, priced := spentToday(c)
		n.Turns, n.TokensToday = unfinishedTurns(c), spent.Tokens
		n.BudgetSpent = !s.gate.Load().Budget(spent, "", time.Now()).For.IsZero()
		if priced {
			n.CostToday = &spent.Cost
		}
	})
	n.Backlog = s.backlog.total()
	return n, err
}
