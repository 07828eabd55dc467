package store

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/pump"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// One read of an inbox is bounded. Wakes beyond that get the next turn.
const (
	maxArrivals     = 1000
	maxArrivalBytes = 8 << 20
)

// A Conversation is what a turn needs to know of one.
type Conversation struct {
	ID    int64
	Agent string
	Trunk bool
	Turns int // begun so far
}

// ArrivalKind says what an [Arrival] is.
type ArrivalKind string

// The kinds of arrival.
const (
	ArrivalMessage ArrivalKind = "message"
	ArrivalNotice  ArrivalKind = "notice"  // from the runtime
	ArrivalClosing ArrivalKind = "closing" // a closing prompt
)

// An Arrival is a delivery, with its content.
type Arrival struct {
	ID         int64
	Kind       ArrivalKind
	Event      int64
	Waking     bool
	Unrendered bool // a deferred batch, of which Content is the fallback
	Channel    wasmabi.Channel
	Thread     string
	MessageID  string
	AuthorID   string
	AuthorName string
	Module     string
	Bot        bool
	Time       time.Time
	Content    []content.Block
	channel    int64
}

// Place is where an answer to the arrival goes, and is zero for an event of no channel.
func (a *Arrival) Place() modules.Place {
	if a.Channel.ID == "" {
		return modules.Place{}
	}
	return modules.Place{Channel: modules.Channel{Server: a.Channel.Server, ID: a.Channel.ID}, Thread: a.Thread}
}

// An Inbox is what awaits a conversation's worker: a turn that has begun, or else what the next one may take.
type Inbox struct {
	Conversation Conversation // zero if it has been forgotten
	Turn         *Turn
	Waking       []Arrival // from the place of the oldest wake that is due, the oldest first
	Notices      []Arrival // from the runtime, the oldest first
	Chatter      []Arrival // the newest that woke no one, the oldest first
	Older        int       // how much more chatter there is
}

// DueConversations lists the conversations that need a worker.
func (s *Store) DueConversations(ctx context.Context, limit int) ([]pump.Item, error) {
	return s.due(ctx, `SELECT id, wake_ms FROM conversations WHERE wake_ms IS NOT NULL ORDER BY wake_ms LIMIT ?`, limit)
}

// Inbox reads a conversation's inbox, with as much chatter as maxChatter allows its agent.
func (s *Store) Inbox(ctx context.Context, conversation int64, maxChatter func(agent string) int) (in Inbox, err error) {
	err = s.read(ctx, func(c *conn) {
		to := &in.Conversation
		if !c.row(`SELECT id, agent, scope = ?, turns FROM conversations WHERE id = ?`, int64(wasmabi.ScopeTrunk), conversation)(
			&to.ID, &to.Agent, &to.Trunk, &to.Turns) {
			return
		}
		if in.Turn = c.runningTurn(in.Conversation); in.Turn != nil {
			return
		}

		var kind, thread string
		var channel int64
		if !c.row(`SELECT kind, channel, thread FROM deliveries WHERE id = (SELECT min(id) FROM deliveries
			INDEXED BY deliveries_waking WHERE conversation = ? AND state = 'unread' AND due_ms <= ?)`,
			conversation, time.Now().UnixMilli())(&kind, &channel, &thread) {
			return
		}
		in.Waking = c.arrivals(`d.id IN (SELECT id FROM deliveries INDEXED BY deliveries_waking
			WHERE conversation = ? AND state = 'unread' AND due_ms IS NOT NULL AND kind = ? AND channel = ? AND thread = ?
			ORDER BY id LIMIT ?) ORDER BY d.id`, conversation, kind, channel, thread, maxArrivals)
		const quiet = `d.conversation = ? AND d.state = 'unread' AND d.due_ms IS NULL`
		in.Notices = c.arrivals(quiet+` AND d.kind = 'notice' ORDER BY d.id LIMIT ?`, conversation, maxArrivals)
		in.Chatter = c.arrivals(quiet+` AND d.kind <> 'notice' ORDER BY d.id DESC LIMIT ?`,
			conversation, min(maxChatter(to.Agent), maxArrivals))
		slices.Reverse(in.Chatter)
		if len(in.Chatter) > 0 {
			in.Older = int(c.number(`SELECT count(*) FROM deliveries d WHERE `+quiet+` AND d.kind <> 'notice' AND d.id < ?`,
				conversation, in.Chatter[0].ID))
		}
	})
	return in, err
}

// arrivals reads the deliveries d that meet a condition.
func (c *conn) arrivals(condition string, args ...any) (arrivals []Arrival) {
	size := 0
	for row := range c.rows(`SELECT d.id, d.kind, d.event, d.due_ms IS NOT NULL, d.channel, d.thread, d.text,
			c.server, c.name, s.kind, s.label, j.message_id, j.author_id, j.author_name, j.module, j.tags,
			coalesce(j.sent_ms, j.accepted_ms, 0), j.text, coalesce(v.rendered, j.blocks),
			coalesce(v.batch <> 0 AND v.state IN ('pending', 'rendering'), 0)
		FROM deliveries d CROSS JOIN channels c ON c.id = d.channel CROSS JOIN descriptions s ON s.id = c.description
		LEFT JOIN journal j ON j.id = d.event LEFT JOIN versions v ON v.event = d.event WHERE `+condition, args...) {
		var a Arrival
		var override *string
		var tags, text string
		var blocks []byte
		var ms int64
		row(&a.ID, &a.Kind, &a.Event, &a.Waking, &a.channel, &a.Thread, &override,
			&a.Channel.Server, &a.Channel.ID, &a.Channel.Kind, &a.Channel.Label, orEmpty(&a.MessageID), orEmpty(&a.AuthorID),
			orEmpty(&a.AuthorName), orEmpty(&a.Module), orEmpty(&tags), &ms, orEmpty(&text), &blocks, &a.Unrendered)
		a.Bot, a.Time = wake.FromBot(splitTags(tags)), timeOf(ms)
		decode(c, blocks, &a.Content)
		if override != nil || blocks == nil {
			others := slices.DeleteFunc(a.Content, func(b content.Block) bool { return b.Type == content.TypeText })
			a.Content = append([]content.Block{content.Text(*cmp.Or(override, &text))}, others...)
		}
		arrivals = append(arrivals, a)
		if size += len(text) + len(blocks); size > maxArrivalBytes {
			break
		}
	}
	return arrivals
}

// Rest works out afresh when a conversation needs a worker, after one found nothing to do.
func (s *Store) Rest(ctx context.Context, conversation int64) error {
	return s.write(ctx, func(t *tx) { t.scheduleTurn(conversation) })
}
