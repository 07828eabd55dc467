package split_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/ganglion-rt/ganglion/internal/split"
)

func parts(t testing.TB, text string, limit int) (list []string) {
	for c := split.At(text, 0); c.Offset() < len(text); {
		end := c.End(limit)
		if end <= c.Offset() {
			t.Fatalf("no progress at %d of %q", end, text)
		}
		if part := c.Part(end); part != "" {
			list = append(list, part)
		}
		c = c.Advance(end)
	}
	return list
}

func TestTextIsCutAtTheLargestBreakThatFits(t *testing.T) {
	a, b := strings.Repeat("a", 60), strings.Repeat("b", 60)
	family := "👨‍👩‍👧" // 8 units
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"short":       {" " + a + "\n", []string{" " + a + "\n"}},
		"paragraph":   {a + "\n\nc\n" + b, []string{a + "\n", "c\n" + b}},
		"line":        {a + "\nc " + b, []string{a, "c " + b}},
		"word":        {a + " " + b, []string{a + " ", b}},
		"emoji":       {strings.Repeat(family, 13), []string{strings.Repeat(family, 12), family}},
		"white space": {a + strings.Repeat("\n", 240) + b, []string{a + strings.Repeat("\n", 39), b}},
		"code":        {"```go\n" + a + "\n" + b + "\n```\nend", []string{"```go\n" + a + "\n```", "```go\n" + b + "\n```\nend"}},
		"code's head": {a + "\n```go\n" + b + "\n```", []string{a, "```go\n" + b + "\n```"}},
		"nested code": {"````\n```\n" + a + "\n" + b + "\n````", []string{"````\n```\n" + a + "\n````", "````\n" + b + "\n````"}},
		"code span":   {"```x```\n" + a + "\n" + b, []string{"```x```\n" + a, b}},
	} {
		if got := parts(t, c.text, 100); !slices.Equal(got, c.want) {
			t.Errorf("%s:\ngot  %q\nwant %q", name, got, c.want)
		}
	}
}

func TestPartsFitAndLoseNothingAndResumeAlike(t *testing.T) {
	pieces := []string{"word", " ", "\n", "\n\n", "\r\n", "😀", "é", "漢字", "\n```\n", "\n~~~~\n", strings.Repeat("x", 150)}
	bare := strings.NewReplacer("`", "", "~", "", "\n", "", "\r", "", " ", "").Replace
	random := rand.New(rand.NewPCG(1, 2))
	for range 400 {
		var text string
		for range random.IntN(120) {
			text += pieces[random.IntN(len(pieces))]
		}
		limit := split.MinLimit + random.IntN(100)
		list := parts(t, text, limit)
		for _, part := range list {
			if split.Length(part) > limit || !utf8.ValidString(part) {
				t.Fatalf("%q is no part for a limit of %d", part, limit)
			}
		}
		if bare(strings.Join(list, "")) != bare(text) {
			t.Fatalf("%q became %q", text, list)
		}
		for c := split.At(text, 0); c.Offset() < len(text); c = c.Advance(c.End(limit)) {
			if split.At(text, c.Offset()) != c {
				t.Fatalf("resuming %q at %d differs", text, c.Offset())
			}
		}
	}
}
