// Package spelling finds the word that was meant.
package spelling

import "strings"

// maxMisspelt is the longest word that is compared with another.
const maxMisspelt = 64

var plain = strings.NewReplacer("_", "", "-", "")

// Nearest returns the valid word that word is most likely a misspelling of, or "".
func Nearest(word string, valid []string) string {
	if len(word) > maxMisspelt {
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
