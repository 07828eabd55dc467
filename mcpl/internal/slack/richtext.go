package slack

import (
	"cmp"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/slack-go/slack"
	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/mdtext"
)

// maxConverted bounds the characters of a post after padded tables have made it longer. Escaped, each may
// take five of the 40,000 that Slack keeps of a text.
const maxConverted = 8000

type style = slack.RichTextSectionTextStyle

// A writer builds rich text, in which text is never markup, and only an element that it does not write can ping everyone.
type writer struct {
	source []byte
	parts  []slack.RichTextElement
	run    []slack.RichTextSectionElement // of the part that is being written
	quoted bool
	plain  strings.Builder
}

// richText returns Markdown as a block, and as plain text.
func richText(markdown string) (*slack.RichTextBlock, string) {
	w := &writer{source: []byte(markdown)}
	w.blocks(mdtext.Parse(w.source), "")
	if w.flush(); len(w.parts) == 0 || len([]rune(w.plain.String())) > maxConverted {
		w = &writer{}
		w.text(markdown, style{})
		w.flush()
	}
	return slack.NewRichTextBlock("", w.parts...), strings.TrimSpace(w.plain.String())
}

func (w *writer) flush() {
	if len(w.run) == 0 {
		return
	}
	var part slack.RichTextElement = slack.NewRichTextSection(w.run...)
	if w.quoted {
		part = &slack.RichTextQuote{Type: slack.RTEQuote, Elements: w.run}
	}
	w.parts, w.run = append(w.parts, part), nil
	w.plain.WriteByte('\n')
}

func (w *writer) text(s string, st style) {
	if s == "" {
		return // Slack refuses an empty element
	}
	w.plain.WriteString(s)
	if len(w.run) > 0 {
		if last, ok := w.run[len(w.run)-1].(*slack.RichTextSectionTextElement); ok && *last.Style == st {
			last.Text += s
			return
		}
	}
	w.run = append(w.run, slack.NewRichTextSectionTextElement(s, &st))
}

func (w *writer) code(s string) {
	w.flush()
	s = cmp.Or(strings.TrimSuffix(s, "\n"), " ")
	w.plain.WriteString(s + "\n")
	w.parts = append(w.parts, &slack.RichTextPreformatted{
		Type: slack.RTEPreformatted, Elements: []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(s, nil)},
	})
}

// blocks writes a node's children. Lists are indented text, since Slack's own can hold neither code nor paragraphs.
func (w *writer) blocks(parent ast.Node, indent string) {
	for n, i := parent.FirstChild(), 0; n != nil; n, i = n.NextSibling(), i+1 {
		if i > 0 && len(w.run) > 0 && !isPart(n) {
			if w.text("\n", style{}); parent.Kind() != ast.KindList && parent.Kind() != ast.KindListItem {
				w.text("\n", style{})
			}
			w.text(indent, style{})
		}
		switch n := n.(type) {
		case *ast.FencedCodeBlock, *ast.CodeBlock:
			w.code(string(n.Lines().Value(w.source)))
		case *east.Table:
			w.code(mdtext.Table(n, w.source))
		case *ast.Blockquote:
			w.flush()
			outer := w.quoted
			w.quoted = true
			w.blocks(n, "")
			w.flush()
			w.quoted = outer
		case *ast.List:
			w.blocks(n, indent)
		case *ast.ListItem:
			marker := "• "
			if list, ok := parent.(*ast.List); ok && list.IsOrdered() {
				marker = strconv.Itoa(list.Start+i) + ". "
			}
			w.text(marker, style{})
			w.blocks(n, indent+"    ")
		case *ast.ThematicBreak:
			w.text("———", style{})
		default:
			w.inlines(n, style{Bold: n.Kind() == ast.KindHeading})
		}
	}
}

// isPart reports whether a block begins on a line of its own by itself.
func isPart(n ast.Node) bool {
	k := n.Kind()
	return k == ast.KindFencedCodeBlock || k == ast.KindCodeBlock || k == east.KindTable || k == ast.KindBlockquote
}

func (w *writer) inlines(parent ast.Node, outer style) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch st := outer; n := n.(type) {
		case *ast.Emphasis:
			st.Bold, st.Italic = st.Bold || n.Level == 2, st.Italic || n.Level == 1
			w.inlines(n, st)
		case *east.Strikethrough:
			st.Strike = true
			w.inlines(n, st)
		case *ast.CodeSpan:
			st.Code = true
			w.text(mdtext.Plain(n, w.source), st)
		case *ast.Link:
			w.link(mdtext.Unescape(n.Destination), mdtext.Plain(n, w.source), st)
		case *ast.Image:
			w.link(mdtext.Unescape(n.Destination), mdtext.Plain(n, w.source), st)
		case *ast.AutoLink:
			w.link(string(n.URL(w.source)), string(n.Label(w.source)), st)
		default:
			w.text(mdtext.Plain(n, w.source), st)
			w.mention()
		}
	}
}

func (w *writer) link(target, label string, st style) {
	label = cmp.Or(label, target)
	if u, err := url.Parse(target); err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" {
		w.run = append(w.run, slack.NewRichTextSectionLinkElement(target, label, &st))
		if w.plain.WriteString(label); label != target {
			w.plain.WriteString(" (" + target + ")")
		}
	} else if w.text(label, st); label != target && target != "" {
		w.text(" ("+target+")", st)
	}
}

var userMention = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`<@([UW][A-Z0-9]+)>`) })

// mention turns each <@ID> in the latest text into a mention of that one person.
func (w *writer) mention() {
	for len(w.run) > 0 {
		last, ok := w.run[len(w.run)-1].(*slack.RichTextSectionTextElement)
		if !ok || last.Style.Code {
			return
		}
		at := userMention().FindStringSubmatchIndex(last.Text)
		if at == nil {
			return
		}
		user, rest := last.Text[at[2]:at[3]], last.Text[at[1]:]
		if last.Text = last.Text[:at[0]]; last.Text == "" {
			w.run = w.run[:len(w.run)-1]
		}
		if w.run = append(w.run, slack.NewRichTextSectionUserElement(user, nil)); rest != "" {
			w.run = append(w.run, slack.NewRichTextSectionTextElement(rest, last.Style))
		}
	}
}
