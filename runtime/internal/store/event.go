package store

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion-rt/ganglion/router"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// What a policy is shown of a message is bounded, so that no message can make a good policy overrun.
const (
	maxField = 1024 // bytes of an id, a name, a tag, or a key or value of metadata
	maxTags  = 256
	maxPairs = 256
	maxDepth = 8
)

// eventColumns and eventRow.fields read, from journal j, an event as a policy is to see it.
const eventColumns = `j.id, j.description, j.kind, j.accepted_ms, j.message_id, j.thread, j.author_id, j.author_name,
	j.module, j.feature_set, j.tags, iif(octet_length(j.metadata) <= 262144, j.metadata, NULL),
	iif(octet_length(j.text) <= 65540, j.text, substr(CAST(j.text AS BLOB), 1, 65540))`

type eventRow struct {
	id, description      int64
	kind, tags, metadata string
	message              wasmabi.Message
}

func (r *eventRow) fields() []any {
	m := &r.message
	return []any{
		&r.id, &r.description, &r.kind, &m.AcceptedMS, orEmpty(&m.ID), orEmpty(&m.Thread), orEmpty(&m.AuthorID),
		orEmpty(&m.AuthorName), orEmpty(&m.Module), orEmpty(&m.FeatureSet), orEmpty(&r.tags), orEmpty(&r.metadata),
		orEmpty(&m.Text),
	}
}

func (r *eventRow) event(secret []byte, nowMS int64) router.Event {
	event := router.Event{ID: r.id, NowMS: nowMS, Seed: router.EventSeed(binary.LittleEndian.Uint64(secret), r.id)}
	m := r.message
	if gate.Kind(r.kind) == gate.KindTimer {
		event.Timer = &wasmabi.Timer{Name: m.Text}
		return event
	}
	for _, field := range []*string{&m.ID, &m.Thread, &m.AuthorID, &m.AuthorName, &m.FeatureSet} {
		*field = text.Clip(*field, maxField)
	}
	m.Truncated = len(m.Text) > wasmabi.MaxText
	m.Text = text.Clip(m.Text, wasmabi.MaxText)
	m.Tags = splitTags(r.tags)
	m.Metadata = flatten(r.metadata)
	event.Message = &m
	return event
}

func splitTags(joined string) []string {
	if joined == "" {
		return nil
	}
	tags := slices.DeleteFunc(strings.Split(joined, "\n"), func(tag string) bool { return len(tag) > maxField })
	return tags[:min(len(tags), maxTags)]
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
