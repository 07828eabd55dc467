package config

import (
	"fmt"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/spelling"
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

// maxSuggested is how many valid words are searched for the one that was meant. More would cost more than it gives.
const maxSuggested = 100

// A suggestion ends a complaint about a word with the nearest of the valid words, or else with all of them. It is worked
// out only if the complaint is shown.
type suggestion struct {
	word  string
	valid []string
}

func suggest(word string, valid []string) suggestion { return suggestion{word, valid} }

func (s suggestion) String() string {
	if len(s.valid) == 0 || len(s.valid) > maxSuggested {
		return ""
	}
	if near := spelling.Nearest(s.word, s.valid); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return "; choose from " + strings.Join(s.valid, ", ")
}
