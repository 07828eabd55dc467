// Package inert shows untrusted values to a person exactly, and so that neither a chat platform nor a terminal acts on them.
package inert

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
)

// JSON returns valid JSON indented, and with the same value.
func JSON(value json.RawMessage) string {
	var indented bytes.Buffer
	_ = json.Indent(&indented, value, "", "  ") // it is valid
	return escapeLive(indented.String())
}

// Name returns a name as code, which no platform takes for markup.
func Name(name string) string {
	var b strings.Builder
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(name) // any string can be
	return "`" + escapeLive(b.String()[1:b.Len()-2]) + "`"
}

// live matches what a chat platform would act on, even in a code block: its end, a mention, a tag or an entity. The @ of
// an address is none of these.
var live = regexp.MustCompile("[`<]|\\B@|@(?i:everyone|here|room|all|channel)|&(?:#|\\w+;)")

// escapeLive returns JSON of the same value, in which whatever is live or cannot be seen is escaped.
func escapeLive(encoded string) string {
	escape := func(r rune) (escaped string) {
		for _, unit := range utf16.AppendRune(nil, r) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}
	var b strings.Builder
	for _, r := range encoded {
		if r == '\n' || unicode.IsPrint(r) && !unicode.In(r, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			b.WriteRune(r)
		} else {
			b.WriteString(escape(r))
		}
	}
	return live.ReplaceAllStringFunc(b.String(), func(found string) string { return escape(rune(found[0])) + found[1:] })
}
