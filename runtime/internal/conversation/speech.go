package conversation

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/internal/text"
)

// The tags in which models write their reasoning, when their server does not take it out.
const (
	tagName  = `(?:\w{1,8}:)?(?:think|thinking|thought|reasoning)`
	openTag  = `<` + tagName + `>|\[THINK\]|◁think▷|<\|channel\|>analysis<\|message\|>`
	closeTag = `</` + tagName + `>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>`
	// longestTag is in bytes.
	longestTag = len("<|channel|>analysis<|message|>")
	// maxFrames bounds the copied frames that are taken off an answer.
	maxFrames = 4
)

var (
	opening = regexp.MustCompile(`(?i)^(?:` + openTag + `)`)
	closing = regexp.MustCompile(`(?i)` + closeTag)
	anyTag  = regexp.MustCompile(`(?i)` + openTag + `|` + closeTag)

	// How the words before a tag end, and how those after it begin, when the tag is a part of their sentence.
	midSentence  = regexp.MustCompile(`(?:[\pL\pN,;:|/-] +|(?:^|\s)[("'“‘*_]+)$`)
	introduction = regexp.MustCompile(`:[*_]*\s*$`)
	sentenceRest = regexp.MustCompile(`^(?: +\p{Ll}|[,.…:;)"'”’*_]+(?:\s|$|<))`)

	// A small model may copy the frame of the messages that it reads, and go on to make up more of them.
	copiedFrame = regexp.MustCompile(`(?s)^<(?:message|notice)(?: (?:from|from_id|server|at)=[^>]*>|>[ \t]*\n)(.*?)(?:</(?:message|notice)>.*)?$`)
	copiedNote  = regexp.MustCompile(`(?s)^<notice>(.*?)</notice>(?:\s*<(?:message|notice)\b.*)?$`)
	code        = regexp.MustCompile("(?s)```.*?```|~~~.*?~~~|`[^`\n]+`")
)

// Spoken returns what a model's text says to its reader: without reasoning, and without a frame. Tags in code, inside
// a sentence, in an answer of JSON or after a colon are what the answer is about, and stay.
func Spoken(s string) string {
	s = strings.TrimSpace(text.Valid(s))
	if !strings.ContainsAny(s, "<[◁") {
		return s
	}
	s = strings.TrimSpace(withoutLaterReasoning(afterReasoning(s)))
	for range maxFrames {
		s = strings.TrimSpace(copiedNote.ReplaceAllString(copiedFrame.ReplaceAllString(s, "$1"), "$1"))
	}
	return s
}

// afterReasoning drops the reasoning with which a text begins.
func afterReasoning(s string) string {
	for tag := opening.FindString(s); tag != ""; tag = opening.FindString(s) {
		end := closing.FindStringIndex(s)
		if goesOn(s[len(tag):]) && (end == nil || goesOn(s[end[1]:])) {
			return s
		}
		if end == nil {
			return ""
		}
		s = strings.TrimSpace(s[end[1]:])
	}
	// A chat template may write the opening tag itself, so that only the closing one is in the answer.
	first := anyTag.FindStringIndex(blankCode(s))
	if first == nil || opening.MatchString(s[first[0]:first[1]]) {
		return s
	}
	before, after := near(s[:first[0]]), s[first[1]:]
	if apart := before == "" || strings.HasSuffix(before, " "); midSentence.MatchString(before) || apart && goesOn(after) {
		return s
	}
	return after
}

// BeginsInReasoning reports whether a text begins with reasoning that has a closing tag and no opening one.
func BeginsInReasoning(s string) bool {
	s = strings.TrimSpace(s)
	return strings.ContainsAny(s, "<[◁") && !opening.MatchString(s) && len(afterReasoning(s)) < len(s)
}

// withoutLaterReasoning drops the reasoning that stands between a text's sentences, or after the last.
func withoutLaterReasoning(s string) string {
	var spoken strings.Builder
	from, tags := 0, anyTag.FindAllStringIndex(blankCode(s), -1)
	opens := func(tag []int) bool { return opening.MatchString(s[tag[0]:tag[1]]) }
	for i := 0; i < len(tags); i++ {
		open, before := tags[i], near(s[:tags[i][0]])
		if !opens(open) || midSentence.MatchString(before) || introduction.MatchString(before) {
			continue
		}
		for i < len(tags) && opens(tags[i]) {
			i++
		}
		end, talk := len(s), goesOn(s[open[1]:])
		if i < len(tags) {
			end, talk = tags[i][1], goesOn(s[tags[i][1]:])
		}
		if !talk {
			spoken.WriteString(s[from:open[0]])
			from = len(s) - len(strings.TrimLeft(s[end:], " \t\r\n"))
		}
	}
	return spoken.String() + s[from:]
}

// glance is how many bytes beside a tag show whether it is inside a sentence.
const glance = 16

func near(before string) string { return before[max(0, len(before)-glance):] }
func goesOn(after string) bool  { return sentenceRest.MatchString(after[:min(len(after), glance)]) }

// blankCode overwrites the code in a text, and keeps its length. A text of JSON is all code.
func blankCode(s string) string {
	if json.Valid([]byte(s)) {
		return strings.Repeat("#", len(s))
	}
	return code.ReplaceAllStringFunc(s, func(span string) string { return strings.Repeat("#", len(span)) })
}
