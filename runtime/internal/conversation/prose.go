package conversation

import (
	"slices"
	"strings"
)

// callStarts may begin a tool call that is written as text, even in a code block. They are in lower case.
var callStarts = []string{`{"`, `[{`, "<tool", "<function", "<invoke", "[tool_calls", "<|", "<｜", SkipTool}

// callPrefixes may stand before a tool's name, in a call that is written as code.
var callPrefixes = []string{"functions.", "default_api.", "print(functions.", "print(default_api."}

// longestWord bounds what a [Prose] holds back: no tool has a longer name.
const longestWord = 256

// Prose passes on a [Speech] up to where a tool call may be written as text, and nothing after that, since only the
// whole answer can tell. It is for readers to whom nothing may be shown that is then withheld.
type Prose struct {
	Tools []string

	held    string
	begun   bool // some text has been shown
	stopped bool
}

// Add takes the next piece, and returns what may be shown now.
func (p *Prose) Add(piece string) string {
	if p.stopped {
		return ""
	}
	text := p.held + piece
	end := len(text)
	for i := range len(text) {
		if c := text[i]; c != '{' && c != '[' && c != '<' && !strings.HasPrefix(text[i:], "◁") && (!isWordByte(c) || i > 0 && isWordByte(text[i-1])) {
			continue
		}
		if begins, may := p.beginsCall(text[i:min(len(text), i+longestWord)]); begins || may {
			p.stopped, end = begins || len(text)-i >= longestWord, i
			break
		}
	}
	shown := strings.TrimRight(text[:p.leadIn(text[:end])], "\r\n") // an answer's last line ends are not posted
	if len(text)-len(shown) > 2*longestWord {
		shown = text[:end]
	}
	p.held, p.begun = text[len(shown):], p.begun || shown != ""
	return shown
}

// leadIn returns where the end of a text begins that would belong to a call, if one came next: a line so far of only
// punctuation and a prefix, and the fence above it.
func (p *Prose) leadIn(text string) int {
	line := strings.LastIndexByte(text, '\n') + 1
	rest := strings.TrimLeft(text[line:], " \t*_`[(")
	leads := isFence(text[line:]) || slices.ContainsFunc(callPrefixes, func(prefix string) bool { return strings.HasPrefix(prefix, rest) })
	if !leads || line == 0 && p.begun {
		return len(text)
	}
	above := strings.TrimRight(text[:line], "\r\n")
	if start := strings.LastIndexByte(above, '\n') + 1; isFence(above[start:]) && (start > 0 || !p.begun) {
		return start
	}
	return line
}

func isFence(line string) bool { return strings.HasPrefix(line, "```") }

// beginsCall reports whether a text begins with the start of a call, or may once more of it has come.
func (p *Prose) beginsCall(text string) (begins, may bool) {
	if unspokenMarkup.MatchString(text) { // a Speech passes it after a backtick
		return true, false
	}
	may = unfinishedTag.MatchString(text)
	if text[0] == '{' || text[0] == '[' {
		text = text[:1] + strings.TrimLeft(text[1:], " \t\r\n")
	}
	for _, start := range callStarts {
		if n := min(len(start), len(text)); strings.EqualFold(start[:n], text[:n]) {
			if n == len(start) {
				return true, false
			}
			may = true
		}
	}
	for _, tool := range p.Tools {
		_, short, _ := strings.Cut(tool, "--")
		for _, name := range [...]string{tool, short} {
			if rest, found := strings.CutPrefix(text, name); found && name != "" && strings.HasPrefix(rest, "(") {
				return true, false
			}
			may = may || strings.HasPrefix(name, text)
		}
	}
	return false, may
}

func isWordByte(c byte) bool {
	return c == '_' || c == '-' || c >= '0' && c <= '9' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z'
}
