package turn

import (
	"fmt"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/frame"
	"github.com/ganglion-rt/ganglion/runtime/internal/tokens"
)

// noteTokens is set aside for saying that a text has been cut.
const noteTokens = 64

// fit cuts plain blocks down to a budget. Pictures get half of it, unless the text needs less. Text that does not fit
// is given to keep, if there is a keep, and the model is told how to read on.
func fit(blocks []content.Block, budget int, keep func(text string) (id int64, err error)) ([]content.Block, error) {
	if tokens.Blocks(blocks...) <= budget {
		return blocks, nil
	}
	text := content.JoinText(blocks)
	textCost := tokens.Blocks(content.Text(text))
	var media []content.Block
	for _, b := range blocks {
		if b.Type == content.TypeText {
			continue
		}
		if cost := tokens.Blocks(b); cost <= budget-min(textCost, budget/2) {
			media, budget = append(media, b), budget-cost
		} else {
			text += "\n" + frame.Label(b) + " is left out: it does not fit."
		}
	}

	if start := tokens.Clip(text, max(budget-noteTokens, 0)); len(start) < len(text) {
		note := fmt.Sprintf("\n[Cut off after %d of %d bytes.]", len(start), len(text))
		if keep != nil {
			id, err := keep(text)
			if err != nil {
				return nil, err
			}
			note = readOn(id, len(start), len(text))
		}
		text = start + note
	}
	return append([]content.Block{content.Text(text)}, media...), nil
}

func readOn(id int64, offset, size int) string {
	return fmt.Sprintf("\n[Cut off at byte %d of %d. To read on, call %s with {\"id\": %d, \"offset\": %d}.]",
		offset, size, readMore, id, offset)
}
