package pgstore

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// A statement is planned once, perhaps while its tables are empty, and to the planner any order of a join is then as
// good as another. So statements are rewritten to leave it only the plan that SQLite has: tables in the order written,
// each reached by an index from those before it. OFFSET 0 keeps PostgreSQL from merging a subquery into its query.

var (
	join      = regexp.MustCompile(`\bJOIN (\w+)(?: (\w+))?\s+ON `)
	endOfJoin = regexp.MustCompile(`^\s(?:LEFT JOIN|JOIN|WHERE|ORDER BY|GROUP BY|UNION|LIMIT)\b`)
	exists    = regexp.MustCompile(`\bEXISTS \(`)
	// inQuery matches the columns whose rows are found from a list. Other lists only filter, for which a hash is better.
	inQuery  = regexp.MustCompile(`\b(id|event|entry|item|turn|module|author) IN \(\s*SELECT\b`)
	someRows = regexp.MustCompile(`(?s)^(DELETE FROM \w+ WHERE) \([\w, ]+\) IN \(\s*SELECT [\w, ]+? (FROM .*)\)$`)
)

// wholeIndex matches a WHERE that begins with the condition of a partial index, and so means to read all of that. Each
// group is named for the index's first column, which a query must restrict before it can use one (see schema.sql).
var wholeIndex = regexp.MustCompile(`WHERE (\w+\.)?(?:(?P<conversation>outcome = 'running'|state = 'unread' AND due_ms)|` +
	`(?P<channel>state IN \('pending')|(?P<server>state IN \('queued'|send_ms )|(?P<agent>live\b)|(?P<lane>wake_ms > )|` +
	`(?P<subject>state <> 'closed')|(?P<id>withheld <> ''))`)

func readWholeIndexes(sql string) string {
	if strings.Contains(sql, " AND code = ") { // it has a narrower one
		return sql
	}
	return rewrite(sql, wholeIndex, func(found []string, rest string) (string, string) {
		column := wholeIndex.SubexpNames()[2+slices.IndexFunc(found[2:], func(group string) bool { return group != "" })]
		least := "0"
		if slices.Contains([]string{"server", "agent", "lane"}, column) {
			least = "''"
		}
		return fmt.Sprintf("WHERE %s%s >= %s AND %s", found[1], column, least, strings.TrimPrefix(found[0], "WHERE ")), rest
	})
}

var (
	byKey    = regexp.MustCompile(`WHERE (?:d\.)?(?:conversation|channel|event|message_id|event_id) = `)
	byID     = regexp.MustCompile(`(AND (?:d\.)?id)( [<>])|(ORDER BY (?:d\.)?id)((?: DESC)? LIMIT)`)
	byServer = regexp.MustCompile(`WHERE server( = \?\d* AND (?:send_ms|raw_id))`)
	union    = regexp.MustCompile(`^UNION`)
)

// preferIndexes keeps a query for one key's first or last rows from going through its whole table in the order of ids,
// which the planner takes for cheap where there are few keys.
func preferIndexes(sql string) string {
	sql = byServer.ReplaceAllString(sql, `WHERE server || ''$1`) // or it may go through all of a server's channels
	return readWholeIndexes(rewrite(sql, byKey, func(found []string, rest string) (string, string) {
		query, rest := upTo(rest, union)
		if !strings.Contains(sql, "UNION SELECT") { // a union can be ordered only by a column
			query = byID.ReplaceAllString(query, `$1$3 + 0$2$4`)
		}
		return found[0], query + rest
	}))
}

func pinPlan(sql string) string {
	sql = someRows.ReplaceAllString(sql, `$1 ctid = ANY (ARRAY(SELECT ctid $2))`)
	sql = rewrite(sql, inQuery, func(found []string, rest string) (string, string) {
		query, rest := upTo(rest, nil)
		return found[1] + " = ANY (ARRAY(", "SELECT" + query + ")" + rest
	})
	sql = rewrite(sql, exists, func(found []string, rest string) (string, string) {
		query, rest := upTo(rest, nil)
		return found[0], query + " OFFSET 0" + rest
	})
	return rewrite(sql, join, func(found []string, rest string) (string, string) {
		table, alias := found[1], found[2]
		if !strings.Contains(schema, "CREATE TABLE "+table+" (") {
			return found[0], rest
		} else if alias == "" {
			alias = table
		}
		condition, rest := upTo(rest, endOfJoin)
		return fmt.Sprintf("JOIN LATERAL (SELECT * FROM %s %s WHERE ", table, alias), fmt.Sprintf("%s OFFSET 0) %s ON true%s", condition, alias, rest)
	})
}

// rewrite replaces each match. change is given its groups and all that follows, and returns what is done and what is
// still to be searched.
func rewrite(sql string, pattern *regexp.Regexp, change func(found []string, rest string) (done, todo string)) string {
	var out strings.Builder
	for at := pattern.FindStringIndex(sql); at != nil; at = pattern.FindStringIndex(sql) {
		done, todo := change(pattern.FindStringSubmatch(sql), sql[at[1]:])
		out.WriteString(sql[:at[0]] + done)
		sql = todo
	}
	return out.String() + sql
}

// upTo cuts before the parenthesis that closes one which is open, or before end if that comes first at the same depth.
func upTo(sql string, end *regexp.Regexp) (before, rest string) {
	depth := 0
	for i, c := range sql {
		switch {
		case depth == 0 && (c == ')' || end != nil && end.MatchString(sql[i:])):
			return sql[:i], sql[i:]
		case c == '(':
			depth++
		case c == ')':
			depth--
		}
	}
	return sql, ""
}
