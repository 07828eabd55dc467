package dialect

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/gowebpki/jcs"
	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// A Tool is one entry of a tool list.
type Tool struct {
	content.Tool
	FeatureSet string // when the server says which one it belongs to
	TaskOnly   bool   // it refuses a plain call
}

// Tools reads a page of a tool list, up to limit tools. The cursor is nil on the last page; "" is a cursor.
func Tools(page gjson.Result, limit int) (tools []Tool, cursor *string) {
	eachElement(page.Get("tools"), func(entry gjson.Result) bool {
		tool := Tool{FeatureSet: cmp.Or(word(entry.Get("featureSet")), word(entry.Get("_meta.featureSet")))}
		tool.Name = word(entry.Get("name"))
		tool.Description = cmp.Or(word(entry.Get("description")), word(entry.Get("title")))
		tool.ReadOnly = entry.Get("annotations.readOnlyHint").Type == gjson.True
		tool.Unannotated = !entry.Get("annotations").IsObject()
		tool.Destructive = !tool.Unannotated && !tool.ReadOnly && entry.Get("annotations.destructiveHint").Type != gjson.False
		tool.TaskOnly = entry.Get("execution.taskSupport").Str == "required"
		if schema := entry.Get("inputSchema"); schema.Type != gjson.Null {
			tool.InputSchema = json.RawMessage(schema.Raw)
		}
		if tool.Name != "" && len(tool.Name) <= maxID {
			tools = append(tools, tool)
		}
		return len(tools) < limit
	})
	if next := page.Get("nextCursor"); next.Type == gjson.String || next.Type == gjson.Number {
		cursor = new(word(next))
	}
	return tools, cursor
}

// maxInstructions bounds a server's instructions, which are sent with every request to a model.
const maxInstructions = 16 << 10

// Instructions reads the instructions in the result of a handshake, as valid UTF-8.
func Instructions(result gjson.Result) string {
	text := strings.ToValidUTF8(result.Get("instructions").Str, "\uFFFD")
	return strings.Clone(strings.ToValidUTF8(text[:min(len(text), maxInstructions)], "")) // the cut may split a character
}

// Result reads the result of a tool call. Structured content becomes text, unless the blocks say the same already.
func Result(result gjson.Result) content.Result {
	out := content.Result{IsError: result.Get("isError").Type == gjson.True}
	blocks, structured := result.Get("content"), result.Get("structuredContent")
	if blocks.Type != gjson.Null {
		var err error
		if out.Content, err = Content(blocks); err != nil {
			return content.ErrorResult("The server's result is malformed: " + err.Error())
		}
	} else if structured.Type == gjson.Null {
		structured = result.Get("toolResult") // the form from before content blocks
	}
	if structured.Type != gjson.Null && !repeats(structured, blocks, out.Content) {
		out.Content = append(out.Content, content.Text(string([]byte(structured.Raw))))
	}
	return out
}

// repeats reports whether structured content, or its only member, is just the result's blocks or one of their texts.
func repeats(structured, raw gjson.Result, blocks []content.Block) bool {
	candidates := []gjson.Result{structured}
	eachMember(structured, func(_ string, value gjson.Result) {
		candidates = append(candidates[:min(len(candidates), 2)], value)
	})
	if len(candidates) > 2 {
		candidates = candidates[:1]
	}
	return slices.ContainsFunc(candidates, func(candidate gjson.Result) bool {
		want := canonical(candidate.Raw)
		same := func(text string) bool { return want != nil && bytes.Equal(want, canonical(text)) }
		return same(raw.Raw) || slices.ContainsFunc(blocks, func(b content.Block) bool {
			return b.Type == content.TypeText && (candidate.Type == gjson.String && candidate.Str == b.Text || same(b.Text))
		})
	})
}

// canonical returns one spelling for equal JSON objects or arrays, and nil for any other text.
func canonical(text string) []byte {
	data := bytes.TrimSpace([]byte(text))
	if len(data) == 0 || data[0] != '{' && data[0] != '[' || !json.Valid(data) {
		return nil
	}
	if len(data) <= 64<<10 { // sorting members takes quadratic time
		if sorted, err := jcs.Transform(data); err == nil {
			return sorted
		}
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, data) // it is valid
	return compact.Bytes()
}
