package store

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// OwnMetadata returns the metadata that the program gave an event. A server's is not that.
func (r Routing) OwnMetadata(ctx context.Context, event int64) (metadata map[string]string, err error) {
	err = r.s.read(ctx, func(c *sqldb.Conn) {
		var encoded []byte
		c.Row(`SELECT metadata FROM journal WHERE id = ? AND own_metadata`, event)(&encoded)
		decode(c, encoded, &metadata)
	})
	return metadata, err
}

// flatten returns the scalars of a JSON object by dotted path, sorted; an array repeats its key.
func flatten(object string) []wasmabi.Pair {
	if len(object) <= len("{}") {
		return nil
	}
	f := flattener{decoder: json.NewDecoder(bytes.NewBufferString(object))}
	f.decoder.UseNumber()
	f.value("", 0)
	slices.SortStableFunc(f.pairs, func(a, b wasmabi.Pair) int { return cmp.Compare(a.Key, b.Key) })
	return f.pairs
}

type flattener struct {
	decoder *json.Decoder
	pairs   []wasmabi.Pair
}

// value reads one value, and reports whether there may be more to read.
func (f *flattener) value(path string, depth int) bool {
	token, err := f.decoder.Token()
	if err != nil {
		return false
	}
	switch v := token.(type) {
	case json.Delim:
		return f.members(v == '{', path, depth+1)
	case string:
		f.add(path, v)
	case json.Number:
		f.add(path, v.String())
	case bool:
		f.add(path, strconv.FormatBool(v))
	}
	return len(f.pairs) < maxPairs
}

func (f *flattener) members(object bool, path string, depth int) bool {
	for f.decoder.More() {
		member := path
		if object {
			token, _ := f.decoder.Token() // a failure shows again at the value
			member, _ = token.(string)
			if depth > 1 {
				member = text.Clip(path, maxField) + "." + member
			}
		}
		if depth > maxDepth {
			if f.decoder.Decode(new(json.RawMessage)) != nil {
				return false
			}
		} else if !f.value(member, depth) {
			return false
		}
	}
	_, err := f.decoder.Token()
	return err == nil
}

func (f *flattener) add(path, value string) {
	if len(path) <= maxField {
		f.pairs = append(f.pairs, wasmabi.Pair{Key: path, Value: text.Clip(value, maxField)})
	}
}
