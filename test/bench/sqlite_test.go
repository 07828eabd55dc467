package bench

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"
)

// bareCommits times commits of messages into one table with one unique index, as durable as the store's. Like
// the store, it prepares every statement, and inserts up to 32 rows with one.
func bareCommits(b *testing.B, commits, size int) (laps []time.Duration) {
	db, err := sql.Open("sqlite", filepath.Join(b.TempDir(), "bare.db"))
	must(b, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	_, err = db.Exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
		PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -8000;
		CREATE TABLE messages (id INTEGER PRIMARY KEY, message_id TEXT UNIQUE, body TEXT)`)
	must(b, err)
	prepare := func(query string) func(...any) {
		stmt, err := db.Prepare(query)
		must(b, err)
		return func(args ...any) {
			_, err := stmt.Exec(args...)
			must(b, err)
		}
	}
	atOnce := min(size, 32)
	begin, end := prepare("BEGIN IMMEDIATE"), prepare("COMMIT")
	insert := prepare(`INSERT OR FAIL INTO messages (message_id, body) VALUES (?, ?)` + strings.Repeat(", (?, ?)", atOnce-1))
	for commit := range commits {
		values := messages(commit, size)
		start := time.Now()
		begin()
		for rows := range slices.Chunk(values, 2*atOnce) {
			insert(rows...)
		}
		end()
		laps = append(laps, time.Since(start))
	}
	var rows int
	if err := db.QueryRow(`SELECT count(*) FROM messages`).Scan(&rows); err != nil || rows != commits*size {
		b.Fatal(rows, err)
	}
	return laps
}

// messages returns the id and the body of each message of a commit.
func messages(commit, size int) (values []any) {
	for n := commit * size; n < (commit+1)*size; n++ {
		values = append(values, fmt.Sprintf("m%012d", n), fmt.Sprintf(template, 0, n, time.Now().UnixNano(), "ambient"))
	}
	return values
}
