package bench

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	_ "modernc.org/sqlite"
)

// bareCommits times commits of messages into one table with one unique index, as durable as the store's.
func bareCommits(b *testing.B, commits, size int) (laps []time.Duration) {
	db, err := sql.Open("sqlite", filepath.Join(b.TempDir(), "bare.db"))
	must(b, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	_, err = db.Exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
		PRAGMA wal_autocheckpoint = 4000; PRAGMA cache_size = -8000;
		CREATE TABLE messages (id INTEGER PRIMARY KEY, message_id TEXT UNIQUE, body TEXT)`)
	must(b, err)
	insert, err := db.Prepare(`INSERT INTO messages (message_id, body) VALUES (?, ?)`)
	must(b, err)
	defer insert.Close()
	ids, bodies := make([]string, size), make([]string, size)
	for commit := range commits {
		for n := range size {
			ids[n], bodies[n] = fmt.Sprintf("m%012d", commit*size+n), fmt.Sprintf(template, 0, commit*size+n, time.Now().UnixNano(), "ambient")
		}
		start := time.Now()
		_, err = db.Exec("BEGIN IMMEDIATE")
		for n := 0; n < size && err == nil; n++ {
			_, err = insert.Exec(ids[n], bodies[n])
		}
		must(b, err)
		_, err = db.Exec("COMMIT")
		must(b, err)
		laps = append(laps, time.Since(start))
	}
	var rows int
	if err := db.QueryRow(`SELECT count(*) FROM messages`).Scan(&rows); err != nil || rows != commits*size {
		b.Fatal(rows, err)
	}
	return laps
}
