package hostcmd

import (
	"context"
	"fmt"
	"strconv"

	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const (
	maxMessages   = 50
	maxTurns      = 20
	previewLength = 400 // characters
)

// moved is what the results of undo and hide share.
type moved struct {
	success
	LastVisible *lastVisible `json:"lastVisible"`
	Tools       []string     `json:"tools,omitempty"` // whose effects stay
}

type lastVisible struct {
	Participant string `json:"participant"`
	Role        string `json:"role"`
	Preview     string `json:"preview"`
}

type markers struct {
	Scope      record.MarkScope `json:"scope"`
	Status     string           `json:"status"`
	Queued     int              `json:"queued"`
	Unmarked   int              `json:"unmarked"`
	NotRemoved int              `json:"notRemoved"`
	BatchID    string           `json:"batchId,omitempty"`
}

type messageRef struct {
	ChannelID string `json:"channelId"`
	MessageID string `json:"messageId"`
}

func (d *Desk) undo(ctx context.Context, r *request) (result, error) {
	byTurns, order := r.has("turns"), r.order()
	turns, messages := r.count("turns", 1, maxTurns), r.count("messages", 1, maxMessages)
	if byTurns && r.has("messages") {
		return nil, r.refuse("give messages or turns, but not both")
	}
	seat, err := d.seat(ctx, r)
	if err != nil {
		return nil, err
	}
	defer d.MarksDue()
	if byTurns {
		m, err := d.Store.Moves.Undo(ctx, seat.Conversation, turns, order)
		if err != nil {
			return nil, err
		}
		answer := struct {
			moved
			Undone    int     `json:"undone"`
			Requested int     `json:"requested"`
			Markers   markers `json:"markers,omitzero"`
		}{moved: d.describe(ctx, r, m), Undone: turns, Requested: turns}
		if r.has("marks") {
			answer.Markers = markersOf(m, order)
		}
		return answer, nil
	}
	m, err := d.Store.Moves.UndoMessages(ctx, seat.Conversation, messages, order)
	if err != nil {
		return nil, err
	}
	return struct {
		moved
		MessagesRemoved int     `json:"messagesRemoved"`
		Markers         markers `json:"markers"`
	}{d.describe(ctx, r, m), messages, markersOf(m, order)}, nil
}

func (d *Desk) hide(ctx context.Context, r *request) (result, error) {
	span := store.Span{From: r.text("fromMessageId"), To: r.text("toMessageId"), On: modules.Channel{Server: r.server, ID: r.text("channelId")}}
	order := r.order()
	switch {
	case r.err != nil:
		return nil, r.err
	case span.From == "":
		return nil, r.refuse("fromMessageId is needed")
	case order.Marks != record.MarkNone:
		return nil, r.refuse("hide takes no marks: the server marks hiddenRefs itself")
	}
	m, err := d.Store.Moves.Hide(ctx, span, order)
	if err != nil {
		return nil, err
	}
	refs := make([]messageRef, len(m.Messages))
	for i, message := range m.Messages {
		refs[i] = messageRef{message.Channel, message.ID}
	}
	return struct {
		moved
		Hidden     int          `json:"hidden"`
		HiddenRefs []messageRef `json:"hiddenRefs"`
	}{d.describe(ctx, r, m), len(refs), refs}, nil
}

// describe tells of a move that has been made, so a failure to read what is now last only leaves that out.
func (d *Desk) describe(ctx context.Context, r *request, m record.Move) moved {
	answer := moved{success: ok, Tools: m.Tools}
	if last, _ := d.Store.Moves.LastSaid(ctx, m.Conversation, r.server); last != nil {
		preview := fmt.Sprintf("%.*s", previewLength, d.Store.Secrets.Filter().Text(last.Text))
		answer.LastVisible = &lastVisible{Participant: last.Author, Role: string(last.Message.Role), Preview: preview}
	}
	return answer
}

func markersOf(m record.Move, order store.Order) markers {
	told := markers{Scope: order.Marks, Status: "none", Queued: m.Marks, Unmarked: len(m.Messages) - m.Marks}
	if m.Batch != 0 {
		told.Status, told.BatchID = "queued", strconv.FormatInt(m.Batch, 10)
	}
	stayed := map[string]bool{}
	for _, id := range order.Only {
		stayed[id] = true
	}
	for _, message := range m.Messages {
		delete(stayed, message.ID)
	}
	told.NotRemoved = len(stayed)
	return told
}
