package store_test

import (
	"fmt"
	"testing"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
)

// Statements are planned while their tables are small: before PostgreSQL has statistics, or with those of a few rows.
// The cost is the rows that it reads, in preparation too.
func TestWorkOnPostgresGrowsNoFasterThanItsInput(t *testing.T) {
	url := pgtest.URL(t)
	all := map[string]func(*rig, int) func(){"retention": jobs["retention across conversations"]}
	all["inboxes"] = jobs["reading an inbox beside the wakes of other threads"]
	all["whole turns"] = func(r *rig, n int) func() {
		return func() {
			for id := range int64(n) {
				r.converse(id+1, "hello")
			}
		}
	}
	for name, prepare := range all {
		for _, statistics := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", statistics ", statistics), func(t *testing.T) {
				t.Parallel()
				small, large := rowsRead(t, url, statistics, prepare, 16), rowsRead(t, url, statistics, prepare, 160)
				for name, rows := range large {
					if rows > 20*max(small[name], 100) {
						t.Errorf("%s: %d rows were read for 16, and %d for 160", name, small[name], rows)
					}
				}
				if large["journal_pkey"] == 0 {
					t.Error("nothing was counted")
				}
			})
		}
	}
}

// rowsRead does a job in a new shard, and returns how many rows it read of each index and table.
func rowsRead(t *testing.T, url string, statistics bool, prepare func(*rig, int) func(), n int) map[string]int {
	schema, db := pgtest.Schema(t, url), pgtest.Connect(t, url)
	r := start(t, inShard(shardAt(t, url+"&application_name="+schema, schema)))
	if statistics {
		analyze(db, schema)
	}
	prepare(r, n)()
	must(t, r.Close())
	awaitConnections(t, db, schema, 0) // a server's process reports its counts as it ends
	counts := map[string]int{}
	for rows := got(db.Query(ctx, `SELECT relname::text, pg_stat_get_tuples_returned(oid) FROM pg_class
		WHERE relnamespace = $1::text::regnamespace`, schema)); rows.Next(); {
		var name string
		var count int
		must(t, rows.Scan(&name, &count))
		counts[name] = count
	}
	return counts
}
