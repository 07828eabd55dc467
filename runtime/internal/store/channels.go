package store

import (
	"cmp"
	"context"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// Channels is the part of a store that knows the channels which have had a message or a reply.
type Channels struct{ s *Store }

type channelKey struct{ server, name string }

type channelRow struct {
	wasmabi.Channel
	id          int64
	description int64
	rawID       string // as it was last written; not read back
	peer        string // the author whom a direct message channel is with; only the writer reads it
}

var channelKinds = map[mcpl.ChannelKind]wasmabi.ChannelKind{
	mcpl.KindDM: wasmabi.KindDM, mcpl.KindGroupDM: wasmabi.KindGroupDM, mcpl.KindChannel: wasmabi.KindChannel,
}

// selectChannel and channelRow.fields read a channel with its latest description.
const selectChannel = `SELECT c.id, c.description, c.server, c.name, d.kind, d.label, d.platform
	FROM channels c JOIN descriptions d ON d.id = c.description `

func (r *channelRow) fields() []any {
	return []any{&r.id, &r.description, &r.Server, &r.ID, &r.Kind, &r.Label, &r.Platform}
}

func channelByID(c *sqldb.Conn, id int64) (row channelRow) {
	c.Row(selectChannel+`WHERE c.id = ?`, id)(row.fields()...)
	return row
}

func channelByName(c *sqldb.Conn, server, name string) (row channelRow, found bool) {
	found = c.Row(selectChannel+`WHERE c.server = ? AND c.name = ?`, server, name)(row.fields()...)
	return row, found
}

// channel finds or creates a channel. What said leaves empty stays as it was known.
func (t *tx) channel(server string, said mcpl.Channel) channelRow {
	row, found := t.channels.rows[channelKey{server, said.ID}]
	if !found {
		if row, found = channelByName(t.Conn, server, said.ID); !found {
			row.Channel = wasmabi.Channel{Server: server, ID: said.ID}
			row.id = t.Insert(`INSERT INTO channels (server, name) VALUES (?, ?)`, server, said.ID)
		} else {
			t.Row(`SELECT peer FROM channels WHERE id = ?`, row.id)(&row.peer)
		}
	}
	now := row.Channel
	if said.ID != "" {
		now.Kind = cmp.Or(channelKinds[said.Kind], row.Kind, wasmabi.KindChannel)
		now.Label = cmp.Or(text.Clip(said.Label, maxField), row.Label)
		now.Platform = cmp.Or(text.Clip(said.Platform, maxField), row.Platform)
	}
	if !found || now != row.Channel {
		row.Channel = now
		row.description = t.Number(`INSERT INTO descriptions (channel, kind, label, platform) VALUES (?, ?, ?, ?)
			ON CONFLICT (channel, kind, label, platform) DO UPDATE SET kind = excluded.kind RETURNING id`, row.id, int64(now.Kind), now.Label, now.Platform)
		t.Exec(`UPDATE channels SET description = ? WHERE id = ?`, row.description, row.id)
	}
	if said.RawID != "" && said.RawID != row.rawID {
		row.rawID = said.RawID
		t.Exec(`UPDATE channels SET raw_id = ?1 WHERE id = ?2 AND raw_id IS DISTINCT FROM ?1`, said.RawID, row.id)
	}
	t.channels.keep(row)
	return row
}

// Knows reports whether a channel has had an event or a reply.
func (cs Channels) Knows(ctx context.Context, channel modules.Channel) (known bool, err error) {
	err = cs.s.read(ctx, func(c *sqldb.Conn) { _, known = channelByName(c, channel.Server, channel.ID) })
	return known, err
}

// Find returns, by name, the channels of a server that have one of the names as their id or their raw id. Of
// those that share a raw id, as threads may with their parent, the oldest has it.
func (cs Channels) Find(ctx context.Context, server string, names []string) (found map[string]mcpl.Channel, err error) {
	err = cs.s.read(ctx, func(c *sqldb.Conn) {
		found = map[string]mcpl.Channel{}
		for row := range c.Rows(`SELECT j.value, c.name, coalesce(c.raw_id, ''), d.kind, d.label, d.platform
			FROM json_each(?2 /* texts */) j CROSS JOIN channels c ON c.id = coalesce(
				(SELECT min(id) FROM channels WHERE server = ?1 AND raw_id = j.value),
				(SELECT id FROM channels WHERE server = ?1 AND name = j.value))
			CROSS JOIN descriptions d ON d.id = c.description`, server, c.Texts(names)) {
			var name string
			var channel mcpl.Channel
			var stored wasmabi.ChannelKind
			row(&name, &channel.ID, &channel.RawID, &stored, &channel.Label, &channel.Platform)
			for kind, code := range channelKinds {
				if code == stored {
					channel.Kind = kind
				}
			}
			found[name] = channel
		}
	})
	return found, err
}

// ServersBound returns the servers on whose channel of this id a conversation is bound, or was until it stopped.
func (cs Channels) ServersBound(ctx context.Context, conversation int64, channel string) (servers []string, err error) {
	err = cs.s.read(ctx, func(c *sqldb.Conn) {
		// It steps from server to server, since both the channels and one conversation's bindings may be many.
		servers = column[string](c, `WITH RECURSIVE known (server) AS (
				SELECT min(server) FROM channels
				UNION ALL SELECT (SELECT min(server) FROM channels WHERE server > known.server) FROM known WHERE server IS NOT NULL)
			SELECT c.server FROM known CROSS JOIN channels c ON c.server = known.server AND c.name = ?1
			WHERE ?1 <> '' AND EXISTS (SELECT 1 FROM bindings WHERE conversation = ?2 AND channel = c.id)`, channel, conversation)
	})
	return servers, err
}

// WantOpen returns those of a server's channels that have a conversation, or that an agent has opened.
func (cs Channels) WantOpen(ctx context.Context, server string, channels []string) (open []string, err error) {
	err = cs.s.read(ctx, func(c *sqldb.Conn) {
		open = column[string](c, `SELECT c.name FROM json_each(? /* texts */) j CROSS JOIN channels c
			ON c.server = ? AND c.name = j.value WHERE c.open <> ''`, c.Texts(channels), server)
	})
	return open, err
}

// SetOpen remembers that an agent has opened or closed a channel.
func (cs Channels) SetOpen(ctx context.Context, channel modules.Channel, open bool) error {
	return cs.s.write(ctx, func(t *tx) {
		row := t.channel(channel.Server, mcpl.Channel{ID: channel.ID})
		t.Exec(`UPDATE channels SET open = iif(?, 'asked', ''), opening = 0 WHERE id = ?`, open, row.id)
	})
}

// Of returns the channels that a conversation is bound on, or was until it stopped.
func (cs Channels) Of(ctx context.Context, conversation int64) (channels []wasmabi.Channel, err error) {
	err = cs.s.read(ctx, func(c *sqldb.Conn) { channels = channelsOf(c, conversation, 10_000) })
	return channels, err
}

func channelsOf(c *sqldb.Conn, conversation int64, limit int) (channels []wasmabi.Channel) {
	for row := range c.Rows(selectChannel+`WHERE c.id IN (SELECT channel FROM bindings WHERE conversation = ? LIMIT ?)`,
		conversation, limit) {
		var r channelRow
		row(r.fields()...)
		channels = append(channels, r.Channel)
	}
	return channels
}
