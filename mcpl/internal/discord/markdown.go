package discord

import (
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/disgoorg/disgo/discord"
	"github.com/disgoorg/snowflake/v2"
	"github.com/yuin/goldmark/ast"
	east "github.com/yuin/goldmark/extension/ast"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit/mdtext"
)

const maxContent = 2000

// pinged returns the first few people whom a text mentions by id.
func pinged(text string) []snowflake.ID {
	ids := []snowflake.ID{}
	for _, mention := range discord.MentionTypeUser.FindAllStringSubmatch(text, maxPings) {
		if id, err := snowflake.Parse(mention[1]); err == nil && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}

// convert rewrites the Markdown that Discord lacks, as far as the result fits in a message.
func convert(markdown string) string {
	for _, padded := range []bool{true, false} {
		if s := rewrite(markdown, padded); len(utf16.Encode([]rune(s))) <= maxContent {
			return s
		}
	}
	return markdown
}

// rewrite makes code of tables, links of pictures, and third-level headings of deeper ones. The rest stays as it was written.
func rewrite(markdown string, padded bool) string {
	var out strings.Builder
	source, done := []byte(markdown), 0
	replace := func(from, to int, with string) {
		if from >= done {
			out.WriteString(markdown[done:from] + with)
			done = to
		}
	}
	lineStart := func(at int) int { return strings.LastIndexByte(markdown[:at], '\n') + 1 }
	_ = ast.Walk(mdtext.Parse(source), func(n ast.Node, entering bool) (ast.WalkStatus, error) { // the walker never fails
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Heading:
			if n.Level > 3 && n.Lines().Len() > 0 {
				from := lineStart(n.Lines().At(0).Start)
				from += strings.IndexByte(markdown[from:], '#')
				replace(from, from+n.Level, "###")
			}
		case *ast.Image:
			if at := n.Pos(); at >= 0 && strings.HasPrefix(markdown[at:], "![") {
				replace(at, at+1, "")
			}
		case *east.Table:
			if cell := n.FirstChild().FirstChild(); cell != nil && cell.Lines().Len() > 0 {
				from := lineStart(cell.Lines().At(0).Start)
				rows := strings.SplitN(markdown[from:], "\n", n.ChildCount()+2)
				table := strings.Join(rows[:min(len(rows), n.ChildCount()+1)], "\n") // with the row of dashes
				to := from + len(table)
				if padded {
					table = mdtext.Table(n, source)
				}
				replace(from, to, "```\n"+strings.ReplaceAll(table, "```", "`\u200b`\u200b`")+"\n```")
			}
			return ast.WalkSkipChildren, nil
		}
		return ast.WalkContinue, nil
	})
	return out.String() + markdown[done:]
}
