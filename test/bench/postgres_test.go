package bench

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/runtime/postgres"
)

// inShard puts the rig's data in a new shard of the server at a URL.
func (r *rig) inShard(url string) *rig {
	var err error
	r.config.Cluster, err = postgres.New(postgres.Options{Database: url, Name: pgtest.Name(), Node: "a"})
	must(r.b, err)
	return r
}

func BenchmarkAcknowledgedOnPostgres(b *testing.B) {
	url := pgtest.Start(b).URL
	for _, servers := range [][]string{{"feed"}, several} {
		b.Run(fmt.Sprint(len(servers), "-servers"), func(b *testing.B) {
			newRig(b, servers...).inShard(url).acknowledged(func(b *testing.B, commits, size int) []time.Duration {
				return bareBatches(b, url, commits, size)
			})
		})
	}
}

// bareBatches is bareCommits through pgx. Each commit is one batch of prepared statements, and so one round trip.
func bareBatches(b *testing.B, url string, commits, size int) (laps []time.Duration) {
	db, table := pgtest.Connect(b, url), pgtest.Name()
	_, err := db.Exec(ctx, `CREATE TABLE `+table+` (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, message_id text COLLATE "C" UNIQUE, body text)`)
	must(b, err)
	rows := make([]string, min(size, 32))
	for i := range rows {
		rows[i] = fmt.Sprintf("($%d, $%d)", 2*i+1, 2*i+2)
	}
	insert := `INSERT INTO ` + table + ` (message_id, body) VALUES ` + strings.Join(rows, ", ")
	for commit := range commits {
		values := messages(commit, size)
		start := time.Now()
		var batch pgx.Batch
		for args := range slices.Chunk(values, 2*len(rows)) {
			batch.Queue(insert, args...)
		}
		must(b, db.SendBatch(ctx, &batch).Close())
		laps = append(laps, time.Since(start))
	}
	return laps
}

// A turn runs from Send to the end of Wait, with 1 ms added each way. Its reference is the same turn with none added.
func BenchmarkTurnOnDistantPostgres(b *testing.B) {
	proxy := pgtest.NewProxy(b, pgtest.Start(b).URL)
	r, db := newRig(b).inShard(proxy.URL).start(), pgtest.Connect(b, proxy.URL)
	const turns = 200
	median := func(work func()) float64 {
		var laps []time.Duration
		for range turns {
			start := time.Now()
			work()
			laps = append(laps, time.Since(start))
		}
		return ms(quantile(laps, 0.5))
	}
	sent := 0
	turn := func() { sent++; r.say(fmt.Sprint("c", sent%20)) }
	median(turn) // the spawns, and the preparing of statements
	near := median(turn)
	proxy.SetDelay(time.Millisecond)
	before := proxy.Trips()
	compare(b, "p50-ms", median(turn), near)
	b.ReportMetric(float64(proxy.Trips()-before)/turns, "trips/turn")
	b.ReportMetric(median(func() { must(b, db.Ping(ctx)) }), "ms/trip")
}
