package store

import (
	"context"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
)

// maxSteers is how many messages join a turn at once.
const maxSteers = 100

// fromAuthor holds for a delivery d of what the author ?5 has said or edited in the place ?3, ?4 since the delivery ?2.
const fromAuthor = `d.conversation = ?1 AND d.state = 'unread' AND d.id > ?2 AND d.kind = 'message' AND d.channel = ?3 AND d.thread = ?4
	AND EXISTS (SELECT 1 FROM journal j WHERE j.id = d.event AND coalesce(j.author_id, '') = ?5 AND j.module IS NULL AND j.kind <> 'timer'
		AND ` + isVersion + ` AND NOT instr(coalesce(j.tags, ''), 'chat:deleted') AND NOT instr(coalesce(j.tags, ''), 'chat:from-self'))
	AND NOT EXISTS (SELECT 1 FROM versions WHERE event = d.event AND (batch <> 0 OR outcome = 'noted'))`

// Steers reads what a turn's author has written in its place since it was woken, whether or not that asked for a turn.
func (ts Turns) Steers(ctx context.Context, turn *conversation.Turn) (steers []conversation.Arrival, err error) {
	err = ts.s.read(ctx, func(c *sqldb.Conn) {
		wake := &turn.Wake
		ids := column[int64](c, `SELECT id FROM deliveries d WHERE d.due_ms IS NULL AND `+fromAuthor+`
			UNION ALL SELECT id FROM deliveries d WHERE d.due_ms IS NOT NULL AND `+fromAuthor+` ORDER BY 1 LIMIT ?6`,
			turn.Conversation.ID, wake.ID, wake.ChannelRow, wake.Thread, wake.AuthorID, maxSteers)
		if len(ids) == 0 {
			return
		}
		in := conversation.Inbox{Conversation: turn.Conversation, Waking: arrivalsWhere(c, `d.id IN (SELECT value FROM json_each(?)) ORDER BY d.id`, encode(c, ids))}
		if in.Waking = conversation.WithMetadata(in.Waking, wake.Metadata); len(in.Waking) == 0 {
			return
		}
		addQuotes(c, &in, ts.s.people.Load())
		steers = in.Waking
	})
	return steers, err
}

// join seals the entries of a step that steers a turn. It fails if one of them has been replaced or erased meanwhile.
func (t turnTx) join(b *branch, step *conversation.Step, channel int64) {
	if step.Joined == nil {
		return
	}
	if len(t.stillStanding(b.conversation, step.Joined)) < len(step.Joined) {
		t.Fail(ErrGone)
	}
	for i, s := range step.Joined {
		step.Entries[i] = t.seal(b, s, channel)
		t.Exec(`UPDATE deliveries SET code = ?, detail = '' WHERE id = ?`, string(cause.Steered), s.Entry.Delivery)
	}
	t.Exec(`UPDATE texts SET turn = ? WHERE conversation = ? AND turn = 0`, b.turn, b.conversation)
}
