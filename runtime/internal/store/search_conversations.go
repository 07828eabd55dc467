package store

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const maxOpenTurnsListed = 1000

// SearchConversations implements [record.Reader].
func (r *Reader) SearchConversations(ctx context.Context, s record.ConversationSearch) ([]record.Conversation, error) {
	_, limit := bounds(record.Page{Limit: s.Limit})
	which := `v.live = 1`
	if s.Stopped {
		which = `1 = 1`
	}
	var ids []int64
	err := r.read(ctx, func(c *sqldb.Conn) {
		if want := foldName(s.Text); want != "" {
			ids = conversationsNamed(c, want, which, limit)
		} else {
			ids = column[int64](c, `SELECT id FROM conversations v WHERE `+which+` ORDER BY last_delivery_ms DESC, id DESC LIMIT ?`, limit)
		}
	})
	list := []record.Conversation{}
	for i := 0; i < len(ids) && err == nil; i++ {
		var one []record.Conversation
		one, err = r.Conversations(ctx, record.ConversationFilter{ID: ids[i]})
		list = append(list, one...)
	}
	return list, err
}

func conversationsNamed(c *sqldb.Conn, want, which string, limit int) (ids []int64) {
	for row := range c.Rows(`SELECT v.id, v.agent, v.key, h.server, h.name, d.label FROM conversations v
		LEFT JOIN bindings b ON b.conversation = v.id LEFT JOIN channels h ON h.id = b.channel LEFT JOIN descriptions d ON d.id = h.description
		WHERE ` + which + ` ORDER BY v.last_delivery_ms DESC, v.id DESC`) {
		var id int64
		var agent, key, server, name, label string
		row(&id, &agent, &key, orEmpty(&server), orEmpty(&name), orEmpty(&label))
		matches := want == strconv.FormatInt(id, 10) || slices.ContainsFunc([]string{label, server + "/" + name, agent, key},
			func(s string) bool { return strings.Contains(text.Fold(s), want) })
		if matches && !slices.Contains(ids, id) {
			if ids = append(ids, id); len(ids) == limit {
				break
			}
		}
	}
	return ids
}

// Transcript implements [record.Reader].
func (r *Reader) Transcript(ctx context.Context, of int64, page record.Page) (record.Transcript, error) {
	t := record.Transcript{Entries: []record.Entry{}, Unread: []record.Entry{}}
	before, limit := bounds(page)
	err := r.read(ctx, func(c *sqldb.Conn) {
		mustHaveConversation(c, of)
		for _, id := range slices.Backward(ownEntries(c, of, before, limit)) {
			e := readEntry(c, id)
			var cameMS int64
			if e.Kind == record.EntryMessage &&
				c.Row(`SELECT j.id, j.accepted_ms FROM origins o JOIN journal j ON j.id = o.event WHERE o.entry = ?`, id)(&e.Seq, &cameMS) {
				e.Time = timeOf(cameMS)
			}
			t.Entries = append(t.Entries, e)
		}
		if page.Before == 0 {
			t.Unread = append(t.Unread, latestUnread(c, of, limit)...)
		}
	})
	return t, err
}

// latestUnread lists arrivals as entries, the oldest first. Those that wake and those that do not have an index each.
func latestUnread(c *sqldb.Conn, of int64, limit int) (entries []record.Entry) {
	const unread = `SELECT id FROM deliveries WHERE conversation = ? AND state = 'unread' AND `
	ids := slices.Concat(column[int64](c, unread+`due_ms IS NULL ORDER BY id DESC LIMIT ?`, of, limit),
		column[int64](c, unread+`due_ms IS NOT NULL ORDER BY id DESC LIMIT ?`, of, limit))
	slices.Sort(ids)
	for _, id := range ids[max(0, len(ids)-limit):] {
		e := record.Entry{Kind: record.EntryMessage}
		var kind conversation.ArrivalKind
		var cameMS int64
		c.Row(`SELECT d.kind, coalesce(j.id, 0), coalesce(j.accepted_ms, 0), coalesce(j.module, j.author_name, j.author_id),
				substr(CAST(coalesce(d.text, j.text) AS BLOB), 1, 262144)
			FROM deliveries d LEFT JOIN journal j ON j.id = d.event WHERE d.id = ?`, id)(&kind, &e.Seq, &cameMS, orEmpty(&e.Author), clipped(&e.Text, maxShown))
		switch e.Time = timeOf(cameMS); kind {
		case conversation.ArrivalMessage:
		case conversation.ArrivalUndelivered, conversation.ArrivalResent:
			e.Kind, e.Text = record.EntryNotice, string(kind)+" reply: "+e.Text
		default:
			e.Kind = record.EntryNotice
		}
		entries = append(entries, e)
	}
	return entries
}

// OpenTurns implements [record.Reader].
func (r *Reader) OpenTurns(ctx context.Context) ([]record.OpenTurn, error) {
	list := []record.OpenTurn{}
	err := r.read(ctx, func(c *sqldb.Conn) {
		for row := range c.Rows(`SELECT t.id, t.conversation, v.agent, t.channel, t.started_ms, t.code, t.detail
			FROM turns t JOIN conversations v ON v.id = t.conversation WHERE t.outcome = 'running'
			ORDER BY t.started_ms, t.id LIMIT ?`, maxOpenTurnsListed) {
			var t record.OpenTurn
			var channel, startedMS int64
			var why cause.Cause
			row(&t.ID, &t.Conversation, &t.Agent, &channel, &startedMS, &why.Code, &why.Detail)
			t.Channel, t.Started = describeChannel(channelByID(c, channel).Channel), timeOf(startedMS)
			t.Waits, t.ForModel = why.String(), why.Code == cause.Provider
			list = append(list, t)
		}
	})
	return list, err
}
