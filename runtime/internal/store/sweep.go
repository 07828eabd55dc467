package store

import (
	"context"
	"strconv"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

const (
	// sweepPage is how many ids a sweep reads at once.
	sweepPage = 1 << 14
	// batchTime is how long one change of a long job may keep the writer.
	batchTime = 5 * time.Millisecond
)

// A sweep finds rows on a reader and removes them in short changes, so that other writes go on beside it. Its query
// gives ids above ?1.
type sweep struct {
	find   string
	remove func(t eraseTx, id int64)
}

func deleteFrom(table string) func(eraseTx, int64) {
	return func(t eraseTx, id int64) { t.Exec(`DELETE FROM `+table+` WHERE id = ?`, id) }
}

// sweep runs sweeps in order. args follow ?1 in their queries.
func (e *Eraser) sweep(ctx context.Context, sweeps []sweep, args ...any) error {
	for _, sweep := range sweeps {
		err := e.eachPage(ctx, sweep.find, args, func(ids []int64) error { return e.eraseEach(ctx, ids, sweep.remove) })
		if err != nil {
			return err
		}
	}
	return nil
}

// eachPage passes on, in order, the ids that a query gives above ?1.
func (e *Eraser) eachPage(ctx context.Context, find string, args []any, use func(ids []int64) error) error {
	for after := int64(0); ; {
		var ids []int64
		err := e.s.read(ctx, func(c *sqldb.Conn) {
			ids = column[int64](c, find+` ORDER BY 1 LIMIT `+strconv.Itoa(sweepPage), append([]any{after}, args...)...)
		})
		if err != nil || len(ids) == 0 {
			return err
		}
		if err := use(ids); err != nil || len(ids) < sweepPage {
			return err
		}
		after = ids[len(ids)-1]
	}
}

// eraseEach is inBatches for removals whose old bytes the next scrub must take out of the files.
func (e *Eraser) eraseEach(ctx context.Context, ids []int64, remove func(eraseTx, int64)) error {
	return e.s.inBatches(ctx, ids, func(t *tx, id int64) { remove(eraseTx{t}, id) }, func(t *tx) { eraseTx{t}.markUnscrubbed() })
}

// inBatches does something for each id, in changes that give way to other writes. end, if not nil, ends each change.
func (s *Store) inBatches(ctx context.Context, ids []int64, each func(*tx, int64), end func(*tx)) error {
	for len(ids) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		done := 0
		err := s.writer.submit(ctx, &change{bulk: true, apply: func(t *tx) {
			start := time.Now()
			for done = 0; done < len(ids) && (done == 0 || time.Since(start) < batchTime); done++ {
				each(t, ids[done])
			}
			if end != nil {
				end(t)
			}
		}})
		if err != nil {
			return err
		}
		ids = ids[done:]
	}
	return nil
}
