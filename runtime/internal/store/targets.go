package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A Target is what to forget: a conversation, an author, a message, or else a channel.
type Target struct {
	Conversation int64
	Author       string // SERVER/ID
	Message      string
	Channel      modules.Channel // with Message, the channel that it is on, if its id is not enough
}

// A plan is a target as a reader has found it.
type plan struct {
	Target
	whole  []int64  // the channels that go whole
	partly []int64  // the channels that stay, and on which something goes
	events []int64  // the versions of a message
	ids    []string // and their message ids
	people []string // who wrote on a channel, and stay paired or listed, as SERVER/AUTHOR
	trunk  int64    // from which a conversation began
}

// plan fails if the store has nothing of a target.
func (r *Reader) plan(c *sqldb.Conn, target Target) (p plan) {
	p.Target = target
	var on channelRow
	if target.Channel != (modules.Channel{}) {
		var found bool
		if on, found = channelByName(c, target.Channel.Server, target.Channel.ID); !found {
			c.Fail(fmt.Errorf("channel %q of server %q: %w", target.Channel.ID, target.Channel.Server, record.ErrNotFound))
		}
	}
	switch {
	case target.Conversation != 0:
		mustHaveConversation(c, target.Conversation)
		p.partly = column[int64](c, `SELECT DISTINCT channel FROM bindings WHERE conversation = ?`, target.Conversation)
		p.trunk = c.Number(`SELECT t.id FROM conversations c JOIN conversations t ON t.id = c.parent WHERE c.id = ? AND c.parent_upto <> 0`, target.Conversation)
	case target.Author != "":
		p.findAuthor(c, r.digest(target.Author))
	case target.Message != "":
		p.findMessage(c, r.digest(target.Message), on.id)
	default:
		p.whole = []int64{on.id}
		p.people = column[string](c, `SELECT server || '/' || author FROM people WHERE server = ?1
			AND author IN (SELECT peer FROM channels WHERE id = ?2 UNION ALL SELECT author_id FROM journal WHERE channel = ?2)
			ORDER BY author LIMIT ?3`, on.Server, on.id, maxRemnants)
	}
	return p
}

// wasCutOff reports whether an earlier try has begun to forget a target, which may therefore no longer be found.
func (r *Reader) wasCutOff(c *sqldb.Conn, target Target) bool {
	return c.Number(`SELECT 1 FROM forgetting WHERE kind = 'conversation' AND id = ? OR kind = 'author' AND name = ?
		OR kind = 'channel' AND id IN (SELECT id FROM channels WHERE digest = ?)`,
		target.Conversation, target.Author, r.digest(target.Channel.Server, target.Channel.ID)) == 1
}

// findAuthor finds the channels on which an author wrote. A direct message in which no one else did goes whole, since
// its id and its label name them.
func (p *plan) findAuthor(c *sqldb.Conn, digest int64) {
	server, id, _ := strings.Cut(p.Author, "/")
	channels := column[int64](c, `SELECT j.channel FROM journal j CROSS JOIN channels c ON c.id = j.channel WHERE j.author_id = ? AND c.server = ?
		UNION SELECT channel FROM origins WHERE author = ?`, id, server, digest)
	if len(channels) == 0 && !knowsPerson(c, p.Author) && c.Number(`SELECT 1 FROM moves WHERE asker = ?`, p.Author) == 0 {
		c.Fail(fmt.Errorf("author %q of server %q: %w", id, server, record.ErrNotFound))
	}
	shared, list := map[int64]bool{}, encode(c, channels)
	for row := range c.Rows(`SELECT channel, tags FROM journal WHERE author_id <> ?1 AND channel IN (SELECT value FROM json_each(?3))
		UNION SELECT channel, NULL FROM origins o WHERE author NOT IN (0, ?2) AND channel IN (SELECT value FROM json_each(?3))
			AND NOT EXISTS (SELECT 1 FROM journal WHERE id = o.event AND NOT erased)`, id, digest, list) {
		var channel int64
		var tags string
		row(&channel, orEmpty(&tags))
		shared[channel] = shared[channel] || !wake.FromBot(splitTags(tags))
	}
	for _, channel := range channels {
		if channelByID(c, channel).Kind == wasmabi.KindDM && !shared[channel] {
			p.whole = append(p.whole, channel)
		} else {
			p.partly = append(p.partly, channel)
		}
	}
}

// findMessage finds a message by its id or an event's, with the versions that edit or replace it.
func (p *plan) findMessage(c *sqldb.Conn, digest, on int64) {
	const named = `SELECT id FROM journal WHERE message_id = ?1 UNION SELECT id FROM journal WHERE event_id = ?1`
	p.partly = column[int64](c, `SELECT channel FROM (SELECT channel FROM journal WHERE id IN (`+named+`)
		UNION SELECT channel FROM origins WHERE message = ?2) found WHERE ?3 IN (0, channel)`, p.Message, digest, on)
	if live := slices.DeleteFunc(slices.Clone(p.partly), func(channel int64) bool { return isRetired(c, channel) }); len(live) > 0 {
		p.partly = live
	}
	switch {
	case len(p.partly) == 0:
		c.Fail(fmt.Errorf("message %q: %w", p.Message, record.ErrNotFound))
		return
	case len(p.partly) > 1:
		var names []string
		for _, channel := range p.partly[:min(len(p.partly), maxRemnants)] {
			row := channelByID(c, channel)
			names = append(names, row.Server+"/"+row.ID)
		}
		c.Fail(fmt.Errorf("%d channels have a message %q, so name its channel too: %s", len(p.partly), p.Message, strings.Join(names, ", ")))
		return
	}
	p.ids = []string{p.Message}
	for row := range c.Rows(`WITH own AS (SELECT id, message_id FROM journal WHERE id IN (`+named+`) AND channel = ?2),
			edits AS (SELECT id FROM own UNION SELECT j.id FROM own CROSS JOIN journal j ON j.message_id = own.message_id AND j.channel = ?2),
			coalesced AS (SELECT DISTINCT subject, batch FROM edits CROSS JOIN versions v ON v.event = edits.id WHERE subject <> 0)
		SELECT id, message_id FROM journal WHERE id IN (
			SELECT id FROM edits UNION SELECT event FROM coalesced s CROSS JOIN versions v ON v.subject = s.subject AND v.batch = s.batch)`,
		p.Message, p.partly[0]) {
		var event int64
		var id string
		row(&event, orEmpty(&id))
		if p.events = append(p.events, event); id != "" {
			p.ids = append(p.ids, id)
		}
	}
}

func isRetired(c *sqldb.Conn, channel int64) bool {
	return c.Number(`SELECT digest IS NOT NULL FROM channels WHERE id = ?`, channel) == 1
}

// doom records a plan, and at once ends all that could add to what it erases.
func (t eraseTx) doom(p plan) {
	t.markUnscrubbed()
	for _, channel := range p.whole {
		t.doomChannel(channelByID(t.Conn, channel))
	}
	for _, event := range p.events {
		t.Exec(`INSERT OR IGNORE INTO forgetting (kind, id) VALUES ('event', ?)`, event)
	}
	for _, id := range p.ids {
		t.Exec(`INSERT OR IGNORE INTO forgetting (kind, id, digest) VALUES ('message', ?, ?)`, p.partly[0], t.store.digest(id))
	}
	if p.Author != "" {
		t.Exec(`INSERT OR IGNORE INTO forgetting VALUES ('author', ?, ?, ?)`, t.lastID, t.store.digest(p.Author), p.Author)
		t.forgetCounters(p.Author)
		t.forgetPerson(p.Author)
	}
	if p.Conversation != 0 {
		dismiss(t.tx, p.Conversation, cause.Cause{Code: cause.Forgotten})
		t.doomConversation(p.Conversation)
	}
}

// forgetCounters deletes the counters that a rule keeps by an author or a channel.
func (t eraseTx) forgetCounters(name string) {
	t.Exec(`DELETE FROM counters WHERE substr(key, length(key) - length(?1) + 1) = ?1`, wake.KeySuffix(name))
}

func (t eraseTx) doomConversation(id int64) {
	t.Exec(`INSERT OR IGNORE INTO forgetting (kind, id) VALUES ('conversation', ?)`, id)
	if t.Changed(`DELETE FROM turns WHERE conversation = ? AND outcome = 'running'`, id) > 0 {
		t.interrupt(id)
	}
	t.Exec(`DELETE FROM bindings WHERE conversation = ?`, id)
	t.Exec(`DELETE FROM counters WHERE conversation = ?`, id)
	t.Exec(`DELETE FROM conversations WHERE id = ?`, id)
	t.taint(id, 0)
	releaseHeirs(t.tx, heirsWaiting(t.Conn, id))
}

func (t eraseTx) doomChannel(row channelRow) {
	t.Exec(`INSERT OR IGNORE INTO forgetting (kind, id) VALUES ('channel', ?)`, row.id)
	for _, turn := range column[int64](t.Conn, `SELECT id FROM turns INDEXED BY turns_running WHERE outcome = 'running' AND channel = ?`, row.id) {
		t.endTurn(turn)
	}
	t.Exec(`DELETE FROM deliveries INDEXED BY deliveries_waking WHERE state = 'unread' AND due_ms IS NOT NULL AND channel = ?`, row.id)
	t.Exec(`UPDATE outbox SET state = 'discarded' WHERE channel = ? AND state IN ('pending', 'sent')`, row.id)
	t.backlog[row.Server] -= int(t.Changed(`DELETE FROM queue WHERE channel = ?`, row.id))
	t.Exec(`DELETE FROM parked WHERE channel = ?`, row.id)
	t.Exec(`DELETE FROM timers WHERE channel = ?`, row.id)
	for _, table := range []string{"module_state", "module_timers"} {
		t.Exec(`DELETE FROM `+table+` WHERE module IN (SELECT module FROM module_sizes) AND server = ? AND channel = ?`, row.Server, row.ID)
	}
	t.forgetCounters(row.Server + "/" + row.ID)
	t.retire(row)
}

// news returns the events that tell of a plan once it is carried out: one for each channel, or else one.
func (p *plan) news(c *sqldb.Conn) (events []trace.Event) {
	server, author, _ := strings.Cut(p.Author, "/")
	e := trace.Event{Kind: trace.Forgotten, Conversation: p.Conversation, Server: server, AuthorID: author, MessageID: p.Message}
	if p.Author == "" {
		for _, channel := range slices.Concat(p.whole, p.partly) {
			row := channelByID(c, channel)
			e.Server, e.Channel = row.Server, row.ID
			events = append(events, e)
		}
	}
	if events == nil {
		return []trace.Event{e}
	}
	return events
}

// soughtID returns the id that names the target in other people's words, if there is one.
func (p *plan) soughtID() string {
	if _, author, found := strings.Cut(p.Author, "/"); found || p.Message != "" {
		return author
	}
	return p.Channel.ID
}
