package toolbox

import (
	"bytes"
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// WithoutSecrets returns a copy of blocks that holds no secret. A resource's bytes count where they are text.
func WithoutSecrets(blocks []content.Block, f redact.Filter) []content.Block {
	if f.Empty() {
		return blocks
	}
	blocks = slices.Clone(blocks)
	for i := range blocks {
		b := &blocks[i]
		b.Text, b.URI, b.Name, b.MIMEType = f.Text(b.Text), f.Text(b.URI), f.Text(b.Name), f.Text(b.MIMEType)
		if b.Type == content.TypeResource && len(b.Data) > 0 && utf8.Valid(b.Data) && !bytes.HasPrefix(b.Data, []byte("%PDF")) {
			b.Data = []byte(f.Text(string(b.Data)))
		}
	}
	return blocks
}

// schemaWithoutSecrets returns a schema that has none as it is, since the adapter remembers schemas by their address.
func schemaWithoutSecrets(schema json.RawMessage, f redact.Filter) json.RawMessage {
	if f.Empty() {
		return schema
	}
	if text := string(schema); f.Text(text) == text {
		return schema
	}
	return f.JSON(schema)
}
