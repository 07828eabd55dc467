package pgstore

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// The store's statements are written for SQLite, in what the two engines share and the forms that are translated here.
// schema.sql supplies the functions that PostgreSQL lacks.

// A translation is a statement as PostgreSQL takes it.
type translation struct {
	sql    string
	params []int // for each of $1, $2 and so on, its argument; PostgreSQL refuses one that is not used

	insertsInto string
	returningID string
	expectingID string // takes the id as one more parameter; empty unless the statement surely adds one row
}

var translations sync.Map // by statement, of which the store has a fixed set

// Translate returns one of the store's statements as it is sent.
func Translate(query string) string { return translate(query).sql }

func translate(query string) *translation {
	if t, found := translations.Load(query); found {
		return t.(*translation)
	}
	t := newTranslation(query)
	translations.Store(query, t)
	return t
}

var (
	// token matches what must be seen before all else: a literal, a comment, or a parameter.
	token   = regexp.MustCompile(`'[^']*'|--.*|\?\d*`)
	hidden  = regexp.MustCompile("\x00\\d+\x00")
	call    = regexp.MustCompile(`\b(iif|max|min|instr)\(`)
	insert  = regexp.MustCompile(`^INSERT INTO (\w+)`)
	oneRow  = regexp.MustCompile(`^INSERT INTO \w+ \([^()]*\)\s+VALUES \([^()]*\)$`)
	compare = regexp.MustCompile(`^ [<=>]`)
	// flags are the boolean columns. SQLite's are numbers, and its partial indexes are used only if named as they were written.
	flags = `(?:` + strings.Join(flagColumns(), "|") + `)`
)

var replacements = []struct {
	pattern *regexp.Regexp
	with    string
}{
	{regexp.MustCompile(` INDEXED BY \w+`), ``},
	{regexp.MustCompile(`CROSS JOIN`), `JOIN`},
	{regexp.MustCompile(`^INSERT OR FAIL`), `INSERT`},
	{regexp.MustCompile(`(?s)^INSERT OR IGNORE(.*)`), `INSERT$1 ON CONFLICT DO NOTHING`},
	{regexp.MustCompile(`\bjson_each\((\$\d+) /\* texts \*/\)`), `each_text($1)`},
	{regexp.MustCompile(`\bjson_each\(`), `each_id(`},
	{regexp.MustCompile(`\bchar\(`), `chr(`},
	{regexp.MustCompile(`substr\(CAST\((.+?) AS BLOB\), 1, `), `substr($1, 1, 2 * `}, // at least so many bytes, even if each is escaped
	{regexp.MustCompile(` AS INTEGER\)`), ` AS bigint)`},
	{regexp.MustCompile(`(\$\d+) IN \(0,`), `$1::bigint IN (0,`},
	{regexp.MustCompile(`\b(` + flags + ` (?:=|<>)) ([01])\b`), `$1 '$2'`},
}

func flagColumns() (names []string) {
	for _, found := range regexp.MustCompile(`(?m)^ +(\w+) +boolean`).FindAllStringSubmatch(schema, -1) {
		names = append(names, found[1])
	}
	return names
}

func newTranslation(query string) *translation {
	t := new(translation)
	var literals []string
	highest := 0
	sql := token.ReplaceAllStringFunc(preferIndexes(query), func(found string) string {
		switch found[0] {
		case '-':
			return ""
		case '\'':
			literals = append(literals, found)
			return fmt.Sprintf("\x00%d\x00", len(literals)-1)
		}
		n, err := strconv.Atoi(found[1:])
		if err != nil {
			n = highest + 1
		}
		if highest = max(highest, n); !slices.Contains(t.params, n-1) {
			t.params = append(t.params, n-1)
		}
		return "$" + strconv.Itoa(slices.Index(t.params, n-1)+1)
	})
	for _, r := range replacements {
		sql = r.pattern.ReplaceAllString(sql, r.with)
	}
	t.sql = hidden.ReplaceAllStringFunc(pinPlan(translateCalls(sql)), func(found string) string {
		n, _ := strconv.Atoi(strings.Trim(found, "\x00")) // the pattern has only digits
		return literals[n]
	})
	if found := insert.FindStringSubmatch(t.sql); found != nil {
		t.insertsInto = found[1]
		id := "id"
		if t.insertsInto == "policies" {
			id = "epoch"
		}
		if t.returningID = t.sql + ` RETURNING ` + id; oneRow.MatchString(t.sql) {
			t.expectingID = fmt.Sprintf(`%s RETURNING expect_id(%s, $%d)`, t.sql, id, len(t.params)+1)
		}
	}
	return t
}

var comma = regexp.MustCompile(`^,`)

// translateCalls rewrites the calls of SQLite's own functions.
func translateCalls(sql string) string {
	return rewrite(sql, call, func(found []string, rest string) (string, string) {
		var args []string
		for more := true; more && rest != ""; {
			var arg string
			arg, rest = upTo(rest, comma)
			rest, more = strings.CutPrefix(rest, ",")
			args = append(args, translateCalls(arg))
		}
		rest = strings.TrimPrefix(rest, ")")
		return translateCall(found[1], args, compare.MatchString(rest)), rest
	})
}

func translateCall(name string, args []string, compared bool) string {
	switch all := strings.Join(args, ","); {
	case name == "iif" && len(args) == 3:
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", args[0], args[1], args[2])
	case name == "instr" && compared:
		return "strpos(" + all + ")"
	case name == "instr":
		return "(strpos(" + all + ") > 0)"
	case name == "iif" || len(args) < 2:
		return name + "(" + all + ")"
	}
	// Unlike greatest and least, these give NULL if an argument is NULL, as SQLite's max and min do.
	pick, out := map[string]string{"max": "int8larger", "min": "int8smaller"}[name], args[0]
	for _, arg := range args[1:] {
		out = fmt.Sprintf("%s(%s,%s)", pick, out, arg)
	}
	return out
}
