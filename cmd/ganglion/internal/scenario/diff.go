package scenario

import (
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/guests/guest"
)

// matches reports whether a line is what was expected. A * stands for any text, and what follows the colon may be
// left out.
func matches(expected, line string) bool {
	return guest.Match(expected, line) || !strings.Contains(expected, ": ") && guest.Match(expected+": *", line)
}

// diff aligns the expected lines with those that happened.
func diff(want, got []string) (lines []string, same bool) {
	if slices.EqualFunc(want, got, matches) {
		return nil, true
	}
	for _, expected := range want {
		at := slices.IndexFunc(got, func(line string) bool { return matches(expected, line) })
		if at < 0 {
			lines = append(lines, "- "+expected)
			continue
		}
		lines = append(appendUnexpected(lines, got[:at]), "  "+got[at])
		got = got[at+1:]
	}
	return appendUnexpected(lines, got), false
}

func appendUnexpected(lines, got []string) []string {
	const most = 20 // a timer that re-arms itself has a line for each second
	for _, line := range got[:min(len(got), most)] {
		lines = append(lines, "+ "+line)
	}
	if len(got) > most {
		lines = append(lines, "+ …")
	}
	return lines
}
