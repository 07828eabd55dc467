package config_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime/config"
)

// numbered repeats a text, with its number from 0 in place of #.
func numbered(format string, times int) string {
	var b strings.Builder
	for i := range times {
		b.WriteString(strings.ReplaceAll(format, "#", fmt.Sprint(i)))
	}
	return b.String()
}

func TestAFileThatWouldCostTooMuchIsRefusedWithItsCause(t *testing.T) {
	const nested = "nested more than 64 deep"
	many := strings.Repeat
	for _, c := range []struct{ cause, toml, json string }{
		{cause: nested, toml: "a = " + many("[", 1<<20)},
		{cause: nested, toml: "a = " + many("{a=", 1<<20)},
		{cause: nested, toml: many("a.", 1<<20) + "a = 1"},
		{cause: nested, toml: "[" + many("'a'.", 1<<19) + "a]"},
		{cause: nested, json: many("[", 1<<20)},
		{cause: "more than 150000 values", toml: "a = [" + many("[],", 1<<20) + "]"},
		{cause: "more than 50000 tables", toml: "a = [" + many("{},", 1<<20) + "]"},
		{cause: "more than 50000 tables", toml: numbered("k#.a.b.c.d = 1\n", 13_000)},
		{cause: "there may be 10000", toml: least + numbered("[servers.s#]\n", 10_001)},
		{cause: "more than 150000 values", json: "[" + many("1,", 1<<20) + "]"},
		{cause: "full names", toml: "[" + many("a", 1<<20) + "]\n" + numbered("k# = 1\n", 1000)},
		{cause: "larger than its limit of 4.0 MiB", json: many(" ", 5<<20)},
		{cause: "more than 32 MiB", toml: least + `system = "` + many("${BIG}", 40) + `"`},
		{cause: "more than 32 MiB", toml: least + many("[[gate.rules]]\naction = 'skip'\nmatch.regexp = '(abcdefgh){1000}'\n", 100)},
	} {
		f := newFolder(t)
		f.LookupEnv = func(string) (string, bool) { return many("x", 1<<20), true }
		f.write("mcp.json", c.json)
		if c.toml == "" {
			c.toml = `servers_file = "mcp.json"` + "\n" + least
		}
		f.write("ganglion.toml", c.toml)
		if _, err := f.Load(f.file); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%.40q %.40q: got %.200v, want %q", c.toml, c.json, err, c.cause)
		}
	}
}

func mistakes(n int) []byte {
	return []byte(least + numbered("[[gate.rules]]\naction = 'skip'\ntitle = 'r#'\n", n))
}

func TestEachOfThousandsOfMistakesHasItsLine(t *testing.T) {
	f := newFolder(t)
	_, err := f.Parse(f.file, mistakes(21_000))
	problems, _ := errors.AsType[config.Problems](err)
	equal(t, len(problems), 20_001)
	equal(t, problems[20_000].Message, "and 1000 more mistakes")
	for _, p := range problems[:20_000] {
		if want := fmt.Sprintf("gate.rules[%d].title", p.Line/3-1); p.Key != want {
			t.Fatalf("got %v, want %s", p, want)
		}
	}
}

func BenchmarkMistakes(b *testing.B) {
	for _, n := range []int{90, 900, 9000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for text := mistakes(n); b.Loop(); {
				if _, err := new(config.Loader).Parse("ganglion.toml", text); err == nil {
					b.Fatal("it loaded")
				}
			}
		})
	}
}
