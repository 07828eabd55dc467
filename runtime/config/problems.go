package config

import (
	"fmt"
	"strings"
)

// A Problem is one mistake in a file. It never holds a secret.
type Problem struct {
	File    string `json:"file"`
	Line    int    `json:"line,omitempty"` // 0 when it is not known
	Key     string `json:"key,omitempty"`  // such as servers.chat.env.TOKEN
	Message string `json:"message"`
}

// String gives it as "FILE:LINE: KEY: MESSAGE".
func (p Problem) String() string {
	where := p.File
	if p.Line > 0 {
		where += fmt.Sprintf(":%d", p.Line)
	}
	if p.Key != "" {
		where += ": " + p.Key
	}
	return where + ": " + p.Message
}

// Problems is the error of a configuration that does not load: all of its mistakes, in the order of their lines.
type Problems []Problem

// Error gives each on a line of its own.
func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.String()
	}
	return strings.Join(lines, "\n")
}

// Past these, a word is no slip of the hand, or the search for the one that was meant would cost more than it gives.
const (
	maxSuggested = 100
	maxMisspelt  = 64
)

// A suggestion ends a complaint about a word with the nearest of the valid words, or else with all of them. It is worked
// out only if the complaint is shown.
type suggestion struct {
	word  string
	valid []string
}

func suggest(word string, valid []string) suggestion { return suggestion{word, valid} }

func (s suggestion) String() string {
	if near := nearest(s.word, s.valid); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	if len(s.valid) == 0 || len(s.valid) > maxSuggested {
		return ""
	}
	return "; choose from " + strings.Join(s.valid, ", ")
}

var plain = strings.NewReplacer("_", "", "-", "")

// nearest returns the valid word that word is most likely a misspelling of, or "".
func nearest(word string, valid []string) string {
	if len(word) > maxMisspelt || len(valid) > maxSuggested {
		return ""
	}
	word = plain.Replace(strings.ToLower(word))
	best, least := "", len(word)/3+2
	for _, candidate := range valid {
		if len(candidate) > maxMisspelt {
			continue
		}
		other := plain.Replace(strings.ToLower(candidate))
		d := distance(word, other)
		if min(len(word), len(other)) >= 3 && (strings.Contains(other, word) || strings.Contains(word, other)) {
			d = min(d, 2)
		}
		if d < least {
			best, least = candidate, d
		}
	}
	return best
}

// distance counts the insertions, deletions, changes and swaps of neighbours that turn a into b.
func distance(a, b string) int {
	var rows [3][2*maxMisspelt + 1]int // a letter may be longer in lower case
	older, old, row := &rows[0], &rows[1], &rows[2]
	for i := range len(a) + 1 {
		for j := range len(b) + 1 {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = old[j-1]
			default:
				row[j] = 1 + min(old[j-1], old[j], row[j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					row[j] = min(row[j], 1+older[j-2])
				}
			}
		}
		older, old, row = old, row, older
	}
	return old[len(b)]
}
