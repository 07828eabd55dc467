package frame

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// Plain turns resources into text or images, so that all the words in blocks can be escaped, counted and cut.
func Plain(blocks []content.Block) []content.Block {
	plain := make([]content.Block, len(blocks))
	for i, b := range blocks {
		switch {
		case b.Type == content.TypeText:
			plain[i] = content.Text(b.Text)
		case len(b.Data) > 0 && (b.Type == content.TypeImage || strings.HasPrefix(b.MIMEType, "image/")):
			plain[i] = content.Block{Type: content.TypeImage, Data: b.Data, MIMEType: b.MIMEType}
		case len(b.Data) > 0 && b.Type == content.TypeAudio:
			plain[i] = content.Block{Type: content.TypeAudio, Data: b.Data, MIMEType: b.MIMEType}
		case b.Text != "":
			plain[i] = content.Text(Label(b) + "\n" + b.Text)
		case len(b.Data) > 0 && isText(b):
			plain[i] = content.Text(Label(b) + "\n" + string(b.Data))
		default:
			plain[i] = content.Text(Label(b))
		}
	}
	return plain
}

func isText(b content.Block) bool {
	return (strings.HasPrefix(b.MIMEType, "text/") || strings.HasSuffix(b.MIMEType, "json")) && utf8.Valid(b.Data)
}

// Label describes a block in one line.
func Label(b content.Block) string {
	label := "[" + string(b.Type)
	for _, word := range []string{b.Name, b.URI, b.MIMEType} {
		if word != "" {
			label += fmt.Sprintf(" %.2000q", word)
		}
	}
	if len(b.Data) > 0 {
		label += fmt.Sprintf(", %d bytes", len(b.Data))
	}
	return label + "]"
}
