package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func releasedFile(t *testing.T) string { return filepath.Join(released(t), fileName) }

// selectAll returns the rows of a query of the SQLite store in a directory, as sorted text.
func selectAll(t *testing.T, dir, query string) (all []string) {
	db := openSQL(dir)
	defer db.Close()
	rows := got(db.Query(query))
	for rows.Next() {
		values := make([]any, len(got(rows.Columns())))
		dest := make([]any, len(values))
		for i := range values {
			dest[i] = &values[i]
		}
		must(t, rows.Scan(dest...))
		if text, ok := values[0].(string); ok && len(values) == 1 {
			all = append(all, text)
		} else {
			all = append(all, fmt.Sprintf("%#v", values))
		}
	}
	must(t, rows.Err())
	slices.Sort(all)
	return all
}

func sameLines(t *testing.T, what string, lines, want []string) {
	t.Helper()
	for i := range max(len(lines), len(want)) {
		if i >= min(len(lines), len(want)) || lines[i] != want[i] {
			t.Fatalf("%s differ from %d on:\n%.300q\n%.300q", what, i, lines[i:min(i+2, len(lines))], want[i:min(i+2, len(want))])
		}
	}
}

func TestBothSchemasHaveTheSameTablesColumnsAndIndexes(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	s.lead()
	start(t, inDir(dir))
	ofPostgres := func(query string) []string {
		return slices.Sorted(slices.Values(got(pgx.CollectRows(got(s.db.Query(ctx, query)), pgx.RowTo[string]))))
	}
	sameLines(t, "columns", ofPostgres(`SELECT concat_ws(' ', table_name, ordinal_position, column_name,
			CASE data_type || coalesce(collation_name, '') WHEN 'textC' THEN 'TEXT' WHEN 'bytea' THEN 'BLOB' WHEN 'double precision' THEN 'REAL'
				WHEN 'bigint' THEN 'INTEGER' WHEN 'boolean' THEN 'INTEGER' END,
			is_nullable, replace(replace(coalesce(column_default, 'none'), '::text', ''), CASE column_default WHEN 'true' THEN 'true' ELSE 'false' END,
				CASE column_default WHEN 'true' THEN '1' ELSE '0' END))
		FROM information_schema.columns WHERE table_schema = current_schema AND table_name NOT IN ('lease', 'store_format')`),
		selectAll(t, dir, `SELECT concat_ws(' ', s.name, c.cid + 1, c.name, c.type, iif(c."notnull" OR c.pk, 'NO', 'YES'), coalesce(c.dflt_value, 'none'))
		FROM sqlite_schema s, pragma_table_info(s.name) c WHERE s.type = 'table' AND s.name NOT LIKE 'sqlite_%'`))
	sameLines(t, "indexes", ofPostgres(`SELECT indexname::text FROM pg_indexes WHERE schemaname = current_schema AND indexname !~ '_p?key$'`),
		selectAll(t, dir, `SELECT name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL`))
	shows(t, s.count(`store_format WHERE version = `+selectText(t, dir, `PRAGMA user_version`)), "1")
}

// roundTrip imports the store in a directory, and checks that a backup of the shard has the same rows.
func roundTrip(t *testing.T, s *site, dir string) {
	file, back := filepath.Join(dir, fileName), t.TempDir()
	before, files := got(os.ReadFile(file)), fmt.Sprint(got(os.ReadDir(dir)))
	must(t, store.Import(ctx, s.Writer(fence), file))
	shows(t, []any{bytes.Equal(before, got(os.ReadFile(file))), got(os.ReadDir(dir))}, "[true "+files+"]")
	must(t, s.follow().Backup(ctx, filepath.Join(back, fileName)))
	must(t, errors.Join(migrated(t, dir).Close(), migrated(t, back).Close()))
	for _, table := range selectAll(t, dir, `SELECT name FROM sqlite_schema WHERE type = 'table'`) {
		query := `SELECT * FROM ` + table
		switch table {
		case "sqlite_sequence":
			query += ` WHERE seq > 0`
		case "people": // each upgrade gives them its own time
			query = `SELECT server, author, name, standing, code, told_ms FROM people`
		}
		sameLines(t, table, selectAll(t, back, query), selectAll(t, dir, query))
	}
}

func TestReleasedStoreComesBackFromAShardWithTheSameRows(t *testing.T) {
	s := newSite(t)
	roundTrip(t, s, released(t))
	r := s.lead()
	for id, want := range releasedContexts {
		var ids []int64
		for _, e := range r.history(id) {
			ids = append(ids, e.ID)
		}
		shows(t, ids, fmt.Sprint(want))
	}
}

func TestStoreComesBackFromAShardWithTheSameRowsAndUsesNoIDAgain(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	must(t, s.lead().Close()) // a shard that has only been started is empty
	r := start(t, inDir(dir))
	r.route(append(crowd(300, 1), withPicture("a", oddText, "pixels"), event("gone", "wake"))...)
	r.answer(1, said(record.EntryAssistant, oddText))
	r.undo(1, 1)
	must(t, r.Modules.Commit(ctx, "memo", modules.Change{Writes: []modules.Write{{Key: oddText}, {Value: []byte(oddText)}}}))
	r.forget("gone")
	says(t, store.Import(ctx, s.Writer(fence), filepath.Join(dir, fileName)), "another process")
	must(t, r.Close())
	roundTrip(t, s, dir)

	r = s.lead()
	r.route(event("new", "wake"))
	shows(t, got(r.Conversations(ctx, record.ConversationFilter{}))[0].ID, "4")
}

func TestImportThatFailsLeavesTheShardAsItWas(t *testing.T) {
	s, other := newSite(t), filepath.Join(t.TempDir(), "notes.txt")
	must(t, os.WriteFile(other, []byte(strings.Repeat("not a store\n", 100)), 0o600))
	says(t, store.Import(ctx, s.Writer(fence), other), "not a database")
	says(t, store.Import(ctx, s.Writer(fence), other+".missing"), "no such file")

	r := s.lead()
	s.exec(`ALTER TABLE turns ADD CHECK (id < 20)`)
	says(t, store.Import(ctx, s.Writer(fence), releasedFile(t)), "check constraint")
	shows(t, []int{s.count(`journal`), s.count(`policies WHERE name = 'test'`)}, "[0 1]")

	r.admit(event("a", "hello"))
	says(t, store.Import(ctx, s.Writer(fence), releasedFile(t)), "not empty")
	shows(t, s.count(`journal`), "1")
}

func TestBackupOfAShardIsOneMomentOrNoFile(t *testing.T) {
	s, dir := newSite(t), t.TempDir()
	r := s.lead()
	r.route(event("a", "wake"))
	backUp := func(meanwhile func(cancel func())) error {
		cancellable, cancel := context.WithCancel(ctx)
		defer cancel()
		s.exec(`BEGIN; LOCK journal`)
		done := make(chan error)
		go func() { done <- r.Backup(cancellable, filepath.Join(dir, fileName)) }()
		await(t, "the backup to wait", func() bool { return s.count(`pg_locks WHERE NOT granted AND relation = 'journal'::regclass`) > 0 })
		meanwhile(cancel)
		s.exec(`COMMIT`)
		return <-done
	}
	must(t, backUp(func(func()) { s.exec(`UPDATE meta SET quiesced = true`) }))
	shows(t, selectText(t, dir, `SELECT quiesced || ' ' || (SELECT count(*) FROM journal) FROM meta`), "0 1")

	dir = t.TempDir()
	shows(t, []any{backUp(func(func()) { s.Cut() }) != nil, got(os.ReadDir(dir))}, "[true []]")
}
