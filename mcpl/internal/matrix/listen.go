package matrix

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/tidwall/gjson"
	"maunium.net/go/mautrix"
	"maunium.net/go/mautrix/event"
	"maunium.net/go/mautrix/id"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

const (
	syncMillis = 30_000
	maxMissed  = 10_000 // events of one room that are caught up on

	// What failed in one room is tried again after retryPause, so that the others do not wait for it at each sync.
	retryPause = 20 * time.Second
	joinTime   = 20 * time.Second

	syncFilter = `{"presence": {"not_types": ["*"]}, "account_data": {"not_types": ["*"]}, "room": {
		"ephemeral": {"not_types": ["*"]}, "state": {"lazy_load_members": true}, "timeline": {"limit": 50}}}`
)

// The names of cursors. Those that end in a space go on with a room's id.
const (
	syncCursor   = "sync"
	directCursor = "direct " // the invitation called it a direct chat
	toldCursor   = "told "   // that the bot cannot read encrypted messages
	inviteCursor = "invite " // the bot has yet to join
	gapCursor    = "gap "    // the sync after which the room could not be read
)

// A listener is one run of [account.Listen].
type listener struct {
	*account
	host  *kit.Host
	names map[member]string

	joinAfter, fillAfter time.Time
}

func (a *account) Listen(ctx context.Context, host *kit.Host) error {
	l := &listener{account: a, host: host, names: map[member]string{}}
	since, err := host.Cursor(syncCursor)
	for err == nil {
		if err = l.fillGaps(ctx, since); err != nil {
			break
		}
		var batch *mautrix.RespSync
		if batch, err = a.api.FullSyncRequest(ctx, mautrix.ReqSync{Timeout: syncMillis, Since: since, FilterID: syncFilter}); err != nil {
			break
		}
		if err = l.take(ctx, since, batch.Rooms); err == nil {
			since, err = batch.NextBatch, host.SetCursor(syncCursor, batch.NextBatch)
		}
	}
	return explain(err)
}

// gone reports whether an error says that something is not there for the bot, and never will be.
func gone(err error) bool { return isRefusal(explain(err)) && !errors.Is(explain(err), errBadToken) }

func (l *listener) take(ctx context.Context, since string, rooms mautrix.RespSyncRooms) error {
	for room, joined := range rooms.Join {
		if _, err := l.takeOrPostpone(ctx, since, room, joined); err != nil {
			return err
		}
	}
	for room := range rooms.Leave {
		if err := l.host.Leave(ctx, room.String()); err != nil {
			return err
		}
	}
	for room, invited := range rooms.Invite {
		if err := l.noteInvitation(room, invited.State.Events); err != nil {
			return err
		}
	}
	return l.join(ctx)
}

// takeOrPostpone leaves a gap in a room that cannot be read now, so that the other rooms go on.
func (l *listener) takeOrPostpone(ctx context.Context, since string, room id.RoomID, joined *mautrix.SyncJoinedRoom) (done bool, _ error) {
	failure := l.takeRoom(ctx, since, room, joined)
	if failure == nil || ctx.Err() != nil || errors.Is(explain(failure), errBadToken) {
		return true, failure
	}
	if l.host.Warnf("could not read %s: %v", room, failure); gone(failure) {
		return true, nil
	}
	limited, _ := errors.AsType[kit.Limited](explain(failure))
	l.fillAfter = time.Now().Add(max(retryPause, time.Duration(limited)))
	if earlier, err := l.host.Cursor(gapCursor + room.String()); earlier != "" || err != nil {
		return false, err
	}
	return false, l.host.SetCursor(gapCursor+room.String(), since)
}

// fillGaps reads rooms back from a sync to where they failed, in a random order, until one fails again.
func (l *listener) fillGaps(ctx context.Context, now string) error {
	if time.Now().Before(l.fillAfter) {
		return nil
	}
	gaps, err := l.host.Cursors(gapCursor)
	if err != nil {
		return err
	}
	for room, since := range gaps {
		var joined mautrix.SyncJoinedRoom
		joined.Timeline.Limited, joined.Timeline.PrevBatch = true, now
		if done, err := l.takeOrPostpone(ctx, since, id.RoomID(room), &joined); !done || err != nil {
			return err
		}
		if err := l.host.SetCursor(gapCursor+room, ""); err != nil {
			return err
		}
	}
	return nil
}

func field(e *event.Event, path string) gjson.Result { return gjson.GetBytes(e.Content.VeryRaw, path) }

// membership returns what an event makes of the bot: "invite", "join", "leave" or "ban", or else "".
func (l *listener) membership(e *event.Event) string {
	if e.Type.Type != event.StateMember.Type || e.GetStateKey() != l.api.UserID.String() {
		return ""
	}
	return field(e, "membership").Str
}

func (l *listener) noteInvitation(room id.RoomID, state []*event.Event) error {
	if slices.ContainsFunc(state, func(e *event.Event) bool { return l.membership(e) != "" && field(e, "is_direct").Bool() }) {
		if err := l.host.SetCursor(directCursor+room.String(), "yes"); err != nil {
			return err
		}
	}
	l.joinAfter = time.Time{}
	return l.host.SetCursor(inviteCursor+room.String(), "yes")
}

// join accepts invitations; the host decides whom the bot answers. One that fails for now waits for a later sync.
func (l *listener) join(ctx context.Context) error {
	waiting, err := l.host.Cursors(inviteCursor)
	if err != nil || time.Now().Before(l.joinAfter) {
		return err
	}
	for room := range waiting {
		joining, cancel := context.WithTimeout(ctx, joinTime)
		_, err := l.api.JoinRoomByID(joining, id.RoomID(room))
		if cancel(); err != nil {
			l.host.Warnf("could not join %s: %v", room, err)
		}
		if err != nil && !gone(err) {
			l.joinAfter = time.Now().Add(retryPause)
			return nil
		}
		if err := l.host.SetCursor(inviteCursor+room, ""); err != nil {
			return err
		}
	}
	return nil
}

func (l *listener) takeRoom(ctx context.Context, since string, room id.RoomID, joined *mautrix.SyncJoinedRoom) error {
	all := slices.Concat(joined.State.Events, joined.Timeline.Events)
	channel, known := l.host.Channel(room.String())
	if !known || joined.Timeline.Limited || slices.ContainsFunc(all, func(e *event.Event) bool { return e.StateKey != nil }) {
		var err error
		if channel, err = l.describe(ctx, room, all); err != nil {
			return err
		}
	}
	if since == "" { // what was said before the first start is history
		return l.host.Register(ctx, channel)
	}
	events, err := l.missed(ctx, since, room, joined.Timeline)
	if err != nil {
		return err
	}
	var messages []kit.Message
	for _, e := range events {
		if m, err := l.read(ctx, channel, e); err != nil && !gone(err) {
			return err
		} else if m != nil {
			messages = append(messages, *m)
		}
	}
	if err := l.host.Register(ctx, channel); err != nil {
		return err
	}
	if err := l.host.Deliver(ctx, messages...); err != nil {
		return err
	}
	if slices.ContainsFunc(slices.Concat(all, events), func(e *event.Event) bool {
		return e.Type.Type == event.EventEncrypted.Type || e.Type.Type == event.StateEncryption.Type
	}) {
		return l.declineEncryption(ctx, room)
	}
	return nil
}

// missed returns a room's events since the last sync, but none from before the bot was asked in.
func (l *listener) missed(ctx context.Context, since string, room id.RoomID, timeline mautrix.SyncTimeline) ([]*event.Event, error) {
	newestFirst := slices.Clone(timeline.Events)
	slices.Reverse(newestFirst)
	invitation := func(e *event.Event) bool { return l.membership(e) == "invite" }
	for from, page := timeline.PrevBatch, newestFirst; timeline.Limited && from != "" && !slices.ContainsFunc(page, invitation); {
		if len(newestFirst) >= maxMissed {
			l.host.Warnf("%s had more than %d events while the bot was away; the earlier ones are left out", room, maxMissed)
			break
		}
		earlier, err := l.api.Messages(ctx, room, from, since, mautrix.DirectionBackward, nil, 100)
		if err != nil && !gone(err) {
			return nil, err
		} else if err != nil || earlier.End == from && len(earlier.Chunk) == 0 {
			break
		}
		from, page, newestFirst = earlier.End, earlier.Chunk, append(newestFirst, earlier.Chunk...)
	}
	end := slices.IndexFunc(newestFirst, invitation)
	if end < 0 {
		end = slices.IndexFunc(newestFirst, func(e *event.Event) bool { // and not a change of its name
			return l.membership(e) == "join" && (e.Unsigned.PrevContent == nil ||
				!slices.Contains([]string{"join", "invite"}, gjson.GetBytes(e.Unsigned.PrevContent.VeryRaw, "membership").Str))
		})
	}
	if end >= 0 {
		newestFirst = newestFirst[:end]
	}
	slices.Reverse(newestFirst)
	return newestFirst, nil
}

func (l *listener) declineEncryption(ctx context.Context, room id.RoomID) error {
	if told, err := l.host.Cursor(toldCursor + room.String()); told != "" || err != nil {
		return err
	}
	l.host.Warnf("%s is encrypted, and the bot cannot read it; use a room without encryption", room)
	if _, err := l.api.SendNotice(ctx, room, "I cannot read this room, because it is encrypted. "+
		"Please make a new room with encryption turned off, and invite me to it."); err != nil {
		return err
	}
	return l.host.SetCursor(toldCursor+room.String(), "yes")
}
