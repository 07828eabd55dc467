package store

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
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
	iif(octet_length(j.text) <= 65540, j.text, substr(CAST(j.text AS BLOB), 1, 65540)),
	j.blocks`

type eventRow struct {
	id, description      int64
	kind, tags, metadata string
	trace                string // read only for live routing
	blocks               string
	message              wasmabi.Message
}

func (r *eventRow) fields() []any {
	m := &r.message
	return []any{
		&r.id, &r.description, &r.kind, &m.AcceptedMS, orEmpty(&m.ID), orEmpty(&m.Thread), orEmpty(&m.AuthorID),
		orEmpty(&m.AuthorName), orEmpty(&m.Module), orEmpty(&m.FeatureSet), orEmpty(&r.tags), orEmpty(&r.metadata),
		orEmpty(&m.Text), orEmpty(&r.blocks),
	}
}

func (r *eventRow) event(c *sqldb.Conn, secret []byte, nowMS int64) routestore.Event {
	event := routestore.Event{ID: r.id, NowMS: nowMS, Seed: routestore.EventSeed(binary.LittleEndian.Uint64(secret), r.id), Trace: r.trace}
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
	m.Attachments = attachmentsOf(c, r.blocks)
	event.Message = &m
	if r.kind == "handover" {
		event.Handover = new(wasmabi.Handover)
		c.Row(`SELECT key, to_agent, outcome IN ('lapsed', 'cancelled') FROM handovers WHERE event = ?`, r.id)(
			&event.Handover.Key, &event.Handover.Agent, &event.Lapsed)
	}
	return event
}

// attachmentsOf lists the blocks that are not text. Format 1 has their bytes in the row, and format 2 a digest.
func attachmentsOf(c *sqldb.Conn, blocks string) (all []wasmabi.Attachment) {
	gjson.Parse(blocks).ForEach(func(_, block gjson.Result) bool {
		a := wasmabi.Attachment{Type: strings.Clone(block.Get("type").Str)}
		if a.Type == "text" {
			return true
		}
		a.MIMEType, a.Name = strings.Clone(text.Clip(block.Get("mimeType").Str, maxField)), strings.Clone(text.Clip(block.Get("name").Str, maxField))
		data := block.Get("data").Str
		if a.Size = int64(len(strings.TrimRight(data, "=")) * 3 / 4); data == "" {
			a.Size = int64(len(block.Get("text").Str))
		} else if a.Size == sha256.Size {
			digest, _ := base64.StdEncoding.DecodeString(data) // anything else names no file
			c.Row(`SELECT length(data) FROM files WHERE digest = ?`, digest)(&a.Size)
		}
		all = append(all, a)
		return len(all) < wasmabi.MaxAttachments
	})
	return all
}

func splitTags(joined string) []string {
	if joined == "" {
		return nil
	}
	tags := slices.DeleteFunc(strings.Split(joined, "\n"), func(tag string) bool { return len(tag) > maxField })
	return tags[:min(len(tags), maxTags)]
}
