// Package echo stands in for a model where there is none: it repeats the last message, and says what it is. With it,
// routing and delivery can be tried with no key and no network.
package echo

import (
	"context"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

// New returns the echo model. It answers "hello" with:
//
//	[echo] hello (repeated: this is no model)
func New() model.Model { return echo{} }

type echo struct{}

func (echo) Info() model.Info { return model.Info{Provider: "echo", ID: "echo"} }

func (echo) Generate(ctx context.Context, req model.Request) (model.Response, error) {
	if err := ctx.Err(); err != nil {
		return model.Response{}, err
	}
	var heard string
	if n := len(req.Messages); n > 0 {
		heard = said(req.Messages[n-1].Content)
	}
	// A summary of a long history is asked of the same model, and must come out shorter than the history.
	if limit := req.MaxTokens * bytesPerToken; limit > 0 && len(heard) > limit {
		heard = strings.ToValidUTF8(heard[:limit], "") + "…"
	}
	text := "[echo] " + heard + " (repeated: this is no model)"
	if req.OnText != nil {
		req.OnText(text)
	}
	message := model.Message{Role: model.Assistant, Content: []content.Block{content.Text(text)}}
	return model.Response{Message: message, Stop: model.StopEnd}, nil
}

const bytesPerToken = 4

var unescape = strings.NewReplacer("&lt;", "<", "&amp;", "&")

// said returns the text of the messages that asked for this turn, without their frames. Where none did, it returns the
// last text that there is.
func said(blocks []content.Block) string {
	var woke []string
	for rest := content.JoinText(blocks); ; {
		_, framed, found := strings.Cut(rest, "<message")
		if !found {
			break
		}
		head, body, _ := strings.Cut(framed, ">\n")
		body, rest, _ = strings.Cut(body, "</message>")
		if !strings.Contains(head, ` overheard="true"`) {
			woke = append(woke, unescape.Replace(strings.TrimSpace(body)))
		}
	}
	if len(woke) > 0 {
		return strings.Join(woke, "\n")
	}
	for _, b := range slices.Backward(blocks) {
		if b.Type == content.TypeText {
			return strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(b.Text, "<notice>"), "</notice>"))
		}
	}
	return ""
}
