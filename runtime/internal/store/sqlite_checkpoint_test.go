package store_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLogIsEmptiedAfterAFileButNotAfterASmallWrite(t *testing.T) {
	t.Parallel()
	const size = 1 << 20
	dir := t.TempDir()
	r := start(t, inDir(dir))
	logged := func() int64 { return got(os.Stat(filepath.Join(dir, fileName+"-wal"))).Size() }
	// Routing would read, and a reader may keep the log in use. Each write here waits for the emptying before it.
	r.admit(withPicture("a", "look", strings.Repeat("p", size)))
	r.admit(event("a", "one"))
	first := logged()
	r.admit(event("a", "two"))
	if second := logged(); first == 0 || second <= first || second > size/2 {
		t.Fatalf("the log had %d bytes, and then %d", first, second)
	}
}

func TestReaderThatKeepsTheLogInUseStopsNoWrite(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := start(t, inDir(dir))
	db := openSQL(dir)
	defer db.Close()
	reading := got(db.Begin())
	var files int
	must(t, reading.QueryRow(`SELECT count(*) FROM files`).Scan(&files))
	r.route(withPicture("a", "look", strings.Repeat("p", 1<<20)))
	r.route(event("a", "next"))
	must(t, reading.Rollback())
	shows(t, len(r.inbox(1).Waking[0].Content[1].Data), "1048576")
}
