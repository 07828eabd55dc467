// Package tokens estimates what text costs a model. Providers' tokenizers differ and most are not public, so the
// estimate errs high: English prose comes out about a third too large.
package tokens

import (
	"unicode/utf8"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

const (
	unit    = 6  // weights are in sixths of a token
	wrapper = 12 // tokens for the structure around a block, a call or a tool
	image   = 2000
)

var asciiWeights = func() (weights [utf8.RuneSelf]uint8) {
	for c := range weights {
		switch {
		case c == ' ' || c >= '0' && c <= '9' || c|0x20 >= 'a' && c|0x20 <= 'z':
			weights[c] = 2
		case c > ' ' || c == '\n' || c == '\t':
			weights[c] = 3
		default:
			weights[c] = 9
		}
	}
	return weights
}()

func weight(r rune) int {
	switch {
	case r < utf8.RuneSelf:
		return int(asciiWeights[r])
	case r <= 0xffff:
		return 9
	}
	return 18
}

// Text estimates a text.
func Text(s string) int {
	sum := 0
	for _, r := range s {
		sum += weight(r)
	}
	return (sum + unit - 1) / unit
}

// Clip returns the longest start of s that costs at most budget.
func Clip(s string, budget int) string {
	left := budget * unit
	for i, r := range s {
		if left -= weight(r); left < 0 {
			return s[:i]
		}
	}
	return s
}

// Blocks estimates content.
func Blocks(blocks ...content.Block) (n int) {
	for _, b := range blocks {
		n += wrapper + Text(b.Text)
		if len(b.Data) > 0 { // the bytes count too, which keeps a request's size within what providers take
			n += image + len(b.Data)/100
		}
	}
	return n
}

// Message estimates a message.
func Message(m model.Message) int {
	n := wrapper + Blocks(m.Content...)
	for _, call := range m.Calls {
		n += wrapper + Text(call.ID) + Text(call.Name) + Text(string(call.Input))
	}
	for _, result := range m.Results {
		n += wrapper + Text(result.CallID) + Blocks(result.Content...)
	}
	if m.Native != nil {
		n = max(n, Text(string(m.Native.Data)))
	}
	return n
}

// Tool estimates a tool's description.
func Tool(t content.Tool) int {
	return 2*wrapper + Text(t.Name) + Text(t.Description) + Text(string(t.InputSchema))
}
