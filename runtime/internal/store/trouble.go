package store

import (
	"context"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
)

// tell posts a notice of trouble where a message came from. It posts none while the conversation has yet to read an
// earlier message whose author was told there.
func (t turnTx) tell(of int64, a *conversation.Arrival, notice string) {
	if t.Number(`SELECT 1 FROM deliveries d JOIN journal j ON j.id = d.event WHERE d.conversation = ? AND d.state = 'unread'
		AND d.told = 1 AND d.channel = ? AND d.thread = ? AND coalesce(j.author_id, '') = ? LIMIT 1`, of, a.ChannelRow, a.Thread, a.AuthorID) == 0 {
		t.post(outgoing{channel: a.ChannelRow, thread: a.Thread, conversation: of, text: notice})
		t.markTold(a.ID)
	}
}

func (t turnTx) markTold(delivery int64) {
	t.Exec(`UPDATE deliveries SET told = 1 WHERE id = ?`, delivery)
}

// untold are the wakes of a conversation that wait, and whose authors have not been told so.
const untold = `d.conversation = ? AND d.state = 'unread' AND d.due_ms IS NOT NULL AND d.told = 0`

// inTrouble reports whether a turn's wait is one that the people behind it should hear of.
func inTrouble(code cause.Code) bool { return code == cause.Provider || code == cause.Budget }

// TellBehind posts a notice to the people whose messages have waited too long behind a turn, and marks all such
// messages as told.
func (ts Turns) TellBehind(ctx context.Context, in conversation.Inbox, notice string) error {
	return ts.s.write(ctx, func(t *tx) {
		for i := range in.Behind {
			if a := &in.Behind[i]; notice != "" && in.Turn.LeavesUntold(a) {
				turnTx{t}.tell(in.Conversation.ID, a, notice)
			}
			turnTx{t}.markTold(in.Behind[i].ID)
		}
		t.scheduleTurn(in.Conversation.ID)
	})
}
