package text

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// typed gives the characters that a keyboard has for those that a phone puts in. Folding İ leaves a dot behind the i.
var typed = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "i\u0307", "i")

// Fold returns the form in which a search compares texts: one case, one encoding of each character, and a single space
// between words.
func Fold(s string) string {
	for i := range len(s) {
		if s[i] >= utf8.RuneSelf {
			s = typed.Replace(norm.NFKC.String(cases.Fold().String(s)))
			break
		}
	}
	// One pass over the bytes, since a search folds every message. NFKC has made the other spaces plain ones.
	folded := make([]byte, 0, len(s))
	for _, b := range []byte(s) {
		switch {
		case 'A' <= b && b <= 'Z':
			folded = append(folded, b-'A'+'a')
		case b != ' ' && (b < '\t' || b > '\r'):
			folded = append(folded, b)
		case len(folded) > 0 && folded[len(folded)-1] != ' ':
			folded = append(folded, ' ')
		}
	}
	return strings.TrimSuffix(string(folded), " ")
}

// Excerpt returns about n bytes of s, from shortly before its first match of folded words. An ellipsis marks each cut.
func Excerpt(s, words string, n int) string {
	if len(s) <= n {
		return s
	}
	// Folding changes lengths, so the place of a match is found by folding one window after another.
	step := max(60, len(words))
	for rest := s; rest != ""; rest = rest[len(Clip(rest, step)):] {
		if strings.Contains(Fold(Clip(rest, step+3*len(words))), words) {
			if len(rest) < len(s) {
				s = "…" + rest
			}
			break
		}
	}
	if len(s) <= n {
		return s
	}
	return Clip(s, n) + "…"
}
