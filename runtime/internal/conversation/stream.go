package conversation

import (
	"regexp"
	"strings"
	"unicode"
)

// A Speech passes on the pieces of an answer as they come. It skips the reasoning with which the answer begins, and falls
// silent at anything else that may not be speech, since only the whole text can tell. The zero Speech is ready.
type Speech struct {
	held      string
	reasoning bool
	speaking  bool
	muted     bool
	inCode    bool
}

var (
	// unspokenStarts begin a tool call or a copied frame. They are in lower case.
	unspokenStarts = []string{`{"`, "<message", "<notice", SkipTool}
	unspokenMarkup = regexp.MustCompile(`(?i)^(?:` + openTag + `|` + closeTag + `|` + callTag + `|<function|<invoke|<[|｜]|\[TOOL_CALLS\])`)
	unfinishedTag  = regexp.MustCompile(`^[<\[◁][^\s>\]▷]{0,24}$`)
)

// SpeechAfterReasoning returns the Speech of a model whose reasoning has no opening tag. It waits for the closing one.
func SpeechAfterReasoning() Speech { return Speech{reasoning: true} }

// Add takes the next piece, and returns what may be shown now.
func (s *Speech) Add(piece string) string {
	if s.muted {
		return ""
	}
	s.held += piece
	if s.speaking = s.speaking || s.begins(); !s.speaking {
		return ""
	}
	shown := s.held
	for i, r := range s.held {
		s.inCode = s.inCode != (r == '`')
		if s.inCode || !strings.ContainsRune("<[◁", r) {
			continue
		}
		if s.muted = unspokenMarkup.MatchString(s.held[i:]); s.muted || unfinishedTag.MatchString(s.held[i:]) {
			shown = s.held[:i]
			break
		}
	}
	s.held = s.held[len(shown):]
	return shown
}

// Muted reports whether the speech has fallen silent for the rest of the answer.
func (s *Speech) Muted() bool { return s.muted }

// begins skips reasoning, and reports whether what is held after it is the start of speech.
func (s *Speech) begins() bool {
	for {
		if s.reasoning {
			end := closing.FindStringIndex(s.held)
			if end == nil {
				s.held = s.held[max(0, len(s.held)-longestTag):]
				return false
			}
			s.held = s.held[end[1]:]
		}
		s.held = strings.TrimLeftFunc(s.held, unicode.IsSpace)
		if s.reasoning = opening.MatchString(s.held); !s.reasoning {
			break
		}
	}
	held := strings.ToLower(s.held)
	for _, start := range unspokenStarts {
		if s.muted = strings.HasPrefix(held, start); s.muted || strings.HasPrefix(start, held) {
			return false
		}
	}
	return !unfinishedTag.MatchString(held)
}
