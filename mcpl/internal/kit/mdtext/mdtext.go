// Package mdtext parses a model's Markdown, and gives as plain text the parts for which a platform has no markup.
package mdtext

import (
	"strings"

	"github.com/rivo/uniseg"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// maxPadding is the widest that a column is padded, so that one long cell does not widen every row.
const maxPadding = 40

// Parse reads Markdown with tables, strikethrough and bare links.
func Parse(source []byte) ast.Node { return Markdown().Parser().Parse(text.NewReader(source)) }

// Unescape resolves backslashes and character references.
func Unescape(raw []byte) string {
	return string(util.ResolveEntityNames(util.ResolveNumericReferences(util.UnescapePunctuations(raw))))
}

// Plain returns the text of an inline node, or of a node's inline children.
func Plain(n ast.Node, source []byte) string {
	switch n := n.(type) {
	case *ast.Text:
		s := string(n.Value(source))
		if !n.IsRaw() {
			s = Unescape(n.Value(source))
		}
		if n.SoftLineBreak() || n.HardLineBreak() {
			s += "\n"
		}
		return s
	case *ast.String:
		return string(n.Value)
	case *ast.AutoLink:
		return string(n.Label(source))
	}
	var all strings.Builder
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		all.WriteString(Plain(child, source))
		if link, ok := child.(*ast.Link); ok {
			all.WriteString(" (" + Unescape(link.Destination) + ")")
		}
	}
	return all.String()
}

// Table lays a table out for a font of fixed width.
func Table(table ast.Node, source []byte) string {
	var rows [][]string
	widths := map[int]int{}
	for row := table.FirstChild(); row != nil; row = row.NextSibling() {
		var cells []string
		for cell := row.FirstChild(); cell != nil; cell = cell.NextSibling() {
			s := Plain(cell, source)
			widths[len(cells)] = min(max(widths[len(cells)], uniseg.StringWidth(s)), maxPadding)
			cells = append(cells, s)
		}
		rows = append(rows, cells)
	}
	lines := make([]string, len(rows))
	for i, cells := range rows {
		for j, s := range cells {
			cells[j] += strings.Repeat(" ", max(0, widths[j]-uniseg.StringWidth(s)))
		}
		lines[i] = strings.TrimRight(strings.Join(cells, " | "), " ")
	}
	return strings.Join(lines, "\n")
}
