package approval

import (
	"regexp"
	"strings"
)

// maxVerdict is the longest message that can be one.
const maxVerdict = 2000

// A Verdict is a person's answer about a call.
type Verdict struct {
	ID      string
	Approve bool
	Why     string // of a denial
}

var (
	mentions = regexp.MustCompile(`^(?:(?:<@[^>\s]+>|@\*\*[^*]+\*\*|@\S+)[,:]?[\s\p{Z}]*)+`)
	name     = regexp.MustCompile(`^[^\s:]+[:,][\s\p{Z}]+`)
	verdict  = regexp.MustCompile("(?is)^[`*!/]*(approve|deny)[\\s\\p{Z}]+[`*]*([a-z0-9]{4,16})[`*.!]*(?:[\\s\\p{Z}:,]+(.*))?$")
)

// ReadVerdict reads "approve ID", or "deny ID" with or without a reason, after any mention. Some servers put the author's
// name first, and on some platforms a mention is a bare name. An approval with more words is none: they may be a condition.
func ReadVerdict(message, author string, mentioned bool) (v Verdict, found bool) {
	if len(message) > maxVerdict {
		return v, false
	}
	message = strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(message), author+": "))
	if rest := mentions.ReplaceAllString(message, ""); rest != message || !mentioned {
		message = rest
	} else {
		message = name.ReplaceAllString(message, "")
	}
	words := verdict.FindStringSubmatch(message)
	if words == nil {
		return v, false
	}
	v = Verdict{ID: strings.ToUpper(words[2]), Approve: strings.EqualFold(words[1], "approve"), Why: words[3]}
	return v, !v.Approve || v.Why == ""
}
