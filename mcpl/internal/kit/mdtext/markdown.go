package mdtext

import (
	"bytes"
	"reflect"
	"slices"
	"sync"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"
)

// Markdown returns a reader of the Markdown that models write. It drops no words: to it HTML is text, and so is a line such
// as "[1]: source". The end of a line is a break.
var Markdown = sync.OnceValue(func() goldmark.Markdown {
	without := func(parsers []util.PrioritizedValue, unwanted any) []util.PrioritizedValue {
		return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(unwanted) })
	}
	return goldmark.New(
		goldmark.WithParser(parser.NewParser(
			parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
			parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
			parser.WithParagraphTransformers(util.Prioritized(wholeTables{}, 200)),
			parser.WithASTTransformers(util.Prioritized(extension.NewTableASTTransformer(), 0)),
		)),
		goldmark.WithExtensions(extension.Strikethrough, extension.Linkify),
		goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(extension.NewTableHTMLRenderer(), 500))),
	)
})

// wholeTables leaves a table as text if a row has more cells than it has columns, since those cells would be dropped.
type wholeTables struct{}

func (wholeTables) Transform(paragraph *ast.Paragraph, reader text.Reader, pc parser.Context) {
	columns := 0
	for i := range paragraph.Lines().Len() {
		segment := paragraph.Lines().At(i)
		line := bytes.TrimSpace(segment.Value(reader.Source()))
		line = bytes.TrimSuffix(bytes.TrimPrefix(line, []byte("|")), []byte("|"))
		cells := 1 + bytes.Count(line, []byte("|")) - bytes.Count(line, []byte(`\|`))
		if columns == 0 && i > 0 && len(bytes.Trim(line, "|:- \t")) == 0 {
			columns = cells
		} else if columns > 0 && cells > columns {
			return
		}
	}
	extension.NewTableParagraphTransformer().Transform(paragraph, reader, pc)
}
