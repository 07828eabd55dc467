package telegram

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-telegram/bot/models"
	"github.com/yuin/goldmark/ast"
	extension "github.com/yuin/goldmark/extension/ast"

	"github.com/ganglion-rt/ganglion/internal/split"
	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/mdtext"
)

// maxIndent keeps a deeply nested list from growing much longer than its Markdown.
const maxIndent = 6

// format turns Markdown into plain text and entities, with which no text can be taken for markup.
func format(markdown string) (string, []models.MessageEntity) {
	f := formatter{source: []byte(markdown)}
	f.node(mdtext.Parse(f.source))
	if strings.TrimSpace(f.out.String()) == "" { // such as a lone #, which Telegram would refuse as empty
		return markdown, nil
	}
	slices.SortStableFunc(f.entities, func(a, b models.MessageEntity) int { return cmp.Or(a.Offset-b.Offset, b.Length-a.Length) })
	return f.out.String(), f.entities
}

type formatter struct {
	source   []byte
	out      strings.Builder
	units    int
	entities []models.MessageEntity
	lists    int // how many enclose the present node
	quoted   bool
}

func (f *formatter) write(s string) {
	f.out.WriteString(s)
	f.units += split.Length(s)
}

// mark puts an entity on what write writes.
func (f *formatter) mark(e models.MessageEntity, write func()) {
	e.Offset = f.units
	if write(); f.units > e.Offset {
		e.Length = f.units - e.Offset
		f.entities = append(f.entities, e)
	}
}

func (f *formatter) style(kind models.MessageEntityType, n ast.Node, between string) {
	f.mark(models.MessageEntity{Type: kind}, func() { f.children(n, between) })
}

func (f *formatter) children(n ast.Node, between string) {
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		if f.node(child); child.NextSibling() != nil {
			f.write(between)
		}
	}
}

func (f *formatter) node(node ast.Node) {
	switch n := node.(type) {
	case *ast.Document:
		f.children(n, "\n\n")
	case *ast.Heading:
		f.style(models.MessageEntityTypeBold, n, "")
	case *ast.Emphasis:
		f.style([]models.MessageEntityType{models.MessageEntityTypeItalic, models.MessageEntityTypeBold}[n.Level-1], n, "")
	case *extension.Strikethrough:
		f.style(models.MessageEntityTypeStrikethrough, n, "")
	case *ast.CodeSpan:
		f.style(models.MessageEntityTypeCode, n, "")
	case *ast.FencedCodeBlock:
		f.code(n, string(n.Language(f.source)))
	case *ast.CodeBlock:
		f.code(n, "")
	case *ast.Blockquote:
		f.quote(n)
	case *ast.List:
		f.list(n)
	case *extension.Table:
		f.children(n, "\n")
	case *extension.TableHeader:
		f.style(models.MessageEntityTypeBold, n, " | ")
	case *extension.TableRow:
		f.children(n, " | ")
	case *ast.ThematicBreak:
		f.write("———")
	case *ast.Link:
		f.link(n, n.Destination)
	case *ast.Image:
		f.link(n, n.Destination)
	case *ast.Text, *ast.AutoLink:
		f.write(mdtext.Plain(n, f.source))
	default:
		f.children(n, "")
	}
}

func (f *formatter) code(n ast.Node, language string) {
	f.mark(models.MessageEntity{Type: models.MessageEntityTypePre, Language: language}, func() {
		f.write(strings.TrimRight(string(n.Lines().Value(f.source)), "\n"))
	})
}

func (f *formatter) quote(n ast.Node) {
	if f.quoted { // Telegram's quotes do not nest
		f.children(n, "\n\n")
		return
	}
	f.quoted = true
	f.style(models.MessageEntityTypeBlockquote, n, "\n\n")
	f.quoted = false
}

func (f *formatter) list(n *ast.List) {
	indent := strings.Repeat("  ", min(f.lists, maxIndent))
	f.lists++
	for item, number := n.FirstChild(), n.Start; item != nil; item, number = item.NextSibling(), number+1 {
		if n.IsOrdered() {
			f.write(fmt.Sprintf("%s%d. ", indent, number))
		} else {
			f.write(indent + "• ")
		}
		if f.children(item, "\n"); item.NextSibling() != nil {
			f.write("\n")
		}
	}
	f.lists--
}

// link writes out an address that Telegram would refuse as a link, or take for a mention.
func (f *formatter) link(n ast.Node, destination []byte) {
	address := mdtext.Unescape(destination)
	u, err := url.Parse(address)
	if err == nil && n.HasChildren() && (u.Scheme == "http" || u.Scheme == "https") && strings.Contains(u.Hostname(), ".") {
		f.mark(models.MessageEntity{Type: models.MessageEntityTypeTextLink, URL: address}, func() { f.children(n, "") })
		return
	}
	f.children(n, "")
	f.write(" (" + address + ")")
}
