package store_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/runtime/internal/pgstore"
)

// A step is a node of PostgreSQL's plan.
type step struct {
	Type      string `json:"Node Type"`
	Table     string `json:"Relation Name"`
	Alias     string
	Index     string `json:"Index Name"`
	Condition string `json:"Index Cond"`
	Plans     []step
}

// wholeReads lists the steps that read all of a table or an index, or all to one side of an id.
func (s step) wholeReads(firstColumns map[string]string) (found []step) {
	if s.Type == "Seq Scan" || s.Index != "" && !regexp.MustCompile(`\(`+firstColumns[s.Index]+` ([<=>]|IS)`).MatchString(s.Condition) ||
		strings.HasSuffix(s.Index, "_pkey") && !strings.Contains(s.Condition, " = ") {
		found = append(found, s)
	}
	for _, inner := range s.Plans {
		if s.Type == "Bitmap Heap Scan" || inner.Table == "" && strings.HasPrefix(s.Type, "Bitmap") {
			inner.Table, inner.Alias = s.Table, s.Alias
		}
		found = append(found, inner.wholeReads(firstColumns)...)
	}
	return found
}

// few matches the tables that have about as many rows as a configuration has lines.
var few = regexp.MustCompile(`^(module_sizes|schedules)$`)

func analyze(db *pgx.Conn, schema string) {
	got(db.Exec(ctx, `DO $$ DECLARE name text; BEGIN
		FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = '`+schema+`' LOOP EXECUTE 'ANALYZE `+schema+`.' || name; END LOOP;
	END $$`))
}

// Plans are made here before there are statistics, and with those of no rows, one turn or a few conversations.
func TestPostgresReadsNoWholeTableWhereSQLiteSearches(t *testing.T) {
	url, dir := pgtest.URL(t), t.TempDir()
	schema, db := pgtest.Schema(t, url), pgtest.Connect(t, url)
	r := start(t, inShard(shardAt(t, url, schema)))
	start(t, inDir(dir))
	file := openSQL(dir)
	defer file.Close()
	got(db.Exec(ctx, `SET search_path = `+schema+`;`+pgstore.Settings))
	firstColumns := map[string]string{}
	for rows := got(db.Query(ctx, `SELECT indexrelid::regclass::text, pg_get_indexdef(indexrelid, 1, true) FROM pg_index
		WHERE indrelid IN (SELECT oid FROM pg_class WHERE relnamespace = current_schema::regnamespace)`)); rows.Next(); {
		var index, column string
		must(t, rows.Scan(&index, &column))
		firstColumns[index] = `\(?` + regexp.QuoteMeta(strings.Trim(column, "()")) + `\)?`
	}
	scans := map[string][]string{} // by statement, the tables and partial indexes that SQLite reads whole, or to one side of a row
	statements := statementsInSource(t)
	partial := selectAll(t, dir, `SELECT name FROM sqlite_schema WHERE type = 'index' AND sql LIKE '%WHERE%'`)
	for _, statement := range statements {
		rows := got(file.Query("EXPLAIN QUERY PLAN "+statement, make([]any, 30)...))
		for rows.Next() {
			var step string
			must(t, rows.Scan(new(int), new(int), new(int), &step))
			words := strings.Fields(step)
			if at := slices.IndexFunc(words, func(w string) bool { return slices.Contains(partial, w) }); at >= 0 && !strings.Contains(step, "=?") {
				scans[statement] = append(scans[statement], words[at])
			} else if len(words) > 1 && !strings.Contains(step, "=?") {
				scans[statement] = append(scans[statement], words[1])
			}
		}
		must(t, rows.Err())
	}
	reported := map[string]bool{}
	for round, prepare := range []func(){
		func() {},
		func() { analyze(db, schema) },
		func() { r.converse(1, "hello") },
		func() { analyze(db, schema) },
		func() {
			for n := range int64(30) {
				r.converse(n%3+1, fmt.Sprint("hello ", n))
			}
			analyze(db, schema)
		},
	} {
		prepare()
		for _, statement := range statements {
			described := got(db.PgConn().Prepare(ctx, "planned", pgstore.Translate(statement), nil))
			nulls := ""
			if n := len(described.ParamOIDs); n > 0 {
				nulls = "(NULL" + strings.Repeat(", NULL", n-1) + ")"
			}
			results := got(db.PgConn().Exec(ctx, `EXPLAIN (FORMAT JSON) EXECUTE planned`+nulls+`; DEALLOCATE planned`).ReadAll())
			var plans []struct{ Plan step }
			must(t, json.Unmarshal(results[0].Rows[0][0], &plans))
			for _, read := range plans[0].Plan.wholeReads(firstColumns) {
				name := strings.TrimRight(read.Alias, "_0123456789")
				if what := fmt.Sprint(name, " ", read.Index, " in\n", statement); !slices.Contains(scans[statement], name) &&
					!slices.Contains(scans[statement], read.Index) && !few.MatchString(read.Table) &&
					strings.Contains(statement, "WHERE") && !reported[what] {
					reported[what] = true
					t.Errorf("round %d reads all of %s", round, what)
				}
			}
		}
	}
}
