package prompt

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// staleAfter is how old a turn's last message may be before its time no longer tells the model what time it is.
const staleAfter = 5 * time.Minute

// Open frames an inbox into half of the room: the wakes first, and then the notices, the agent's posts from elsewhere
// and the newest chatter. Wakes that do not fit get the next turn, with the chatter behind them, and notices wait for
// one. Times are shown in the zone of now.
func Open(in conversation.Inbox, room int, now time.Time, keep func(*conversation.Arrival, string) (int64, error)) (conversation.Opening, error) {
	s := sealer{now: now, keep: keep, most: room / 4, all: room / 2, left: room / 2}
	var newest time.Time
	leftWakes := in.MoreWakes
	for i := range in.Waking {
		a := &in.Waking[i]
		if !a.Unrendered && !s.add(a) {
			in.Chatter = slices.DeleteFunc(in.Chatter, func(later conversation.Arrival) bool { return later.ID > a.ID })
			leftWakes = true
			break
		}
		newest = a.Time
	}
	for i := range in.Notices {
		if !s.add(&in.Notices[i]) {
			break
		}
	}
	for i := range slices.Backward(in.Posted) {
		if !s.add(&in.Posted[i]) {
			break
		}
	}
	opening, leftOut := conversation.Opening{Room: room, LeftWakes: leftWakes}, 0
	if in.Older > 0 && len(in.Chatter) > 0 {
		opening.LeaveOut, leftOut = in.Chatter[0].ID-1, in.Older
	}
	for i := range slices.Backward(in.Chatter) {
		if a := &in.Chatter[i]; !a.Unrendered && !s.add(a) {
			opening.LeaveOut, leftOut = a.ID, in.Older+i+1
			break
		}
	}

	remark := func(words string) {
		opening.Sealed = append(opening.Sealed, conversation.Sealed{Entry: conversation.Entry{Kind: record.EntryNotice, Message: fromUser(note(words))}})
	}
	if now.Sub(newest).Abs() > staleAfter {
		remark("It is now " + now.Format(timeLayout) + ".")
	}
	if leftOut > 0 {
		remark(fmt.Sprintf("%d earlier messages that asked for no answer are left out.", leftOut))
	}
	slices.SortStableFunc(s.sealed, func(a, b conversation.Sealed) int { return cmp.Compare(order(a.Arrival), order(b.Arrival)) })
	opening.Sealed = append(opening.Sealed, s.sealed...)
	return opening, s.err
}

// order puts the agent's posts first, and the rest as it was delivered.
func order(a *conversation.Arrival) int64 {
	if a.Kind == conversation.ArrivalPosted {
		return math.MinInt64 + a.ID
	}
	return a.ID
}

// Question frames the prompt of a one-shot run.
func Question(words string, room int, now time.Time, keep Keep) (conversation.Entry, error) {
	blocks, err := fit([]content.Block{content.Text(words)}, room/2, keep)
	return conversation.Entry{Kind: record.EntryMessage, Woke: true, Message: fromUser(frame(header{Time: now}, blocks))}, err
}

// A sealer frames arrivals while they fit.
type sealer struct {
	now             time.Time
	keep            func(*conversation.Arrival, string) (int64, error)
	most, all, left int // tokens: for one arrival, for all of them, and for those that are still to come
	sealed          []conversation.Sealed
	err             error
}

func (s *sealer) add(a *conversation.Arrival) bool {
	most := s.most
	if a.Waking {
		most = withDocuments(a.Content, most, s.all)
	}
	blocks := plainWithin(a.Content, most)
	if len(s.sealed) > 0 && min(blockTokens(blocks...), most) > s.left || s.err != nil {
		return false
	}
	blocks, s.err = s.fit(a, blocks, most)
	e := conversation.Entry{Kind: record.EntryNotice, Delivery: a.ID, Woke: a.Waking}
	switch a.Kind {
	case conversation.ArrivalMessage:
		if a.Handed.Depth > 0 {
			blocks = handedNotice(a.Handed, blocks)
			break
		}
		h := s.header(a)
		h.ReplyTo, h.Overheard = a.ReplyTo, !a.Waking
		e.Kind, blocks = record.EntryMessage, frame(h, blocks)
		s.quote(a, a.ThreadHead)
		s.quote(a, a.Quoted)
	case conversation.ArrivalPosted:
		e.Delivery, blocks = 0, notice(append([]content.Block{content.Text(s.postedIntro(a))}, blocks...)...)
	case conversation.ArrivalClosing:
		blocks = notice(append(blocks, content.Text("What you write now is posted nowhere."))...)
	case conversation.ArrivalUndelivered:
		blocks = note(describeReply(a) + " could not be delivered: " + text.Clip(a.Why.String(), 300))
	case conversation.ArrivalResent:
		blocks = note(describeReply(a) + " is being sent again.")
	default:
		blocks = notice(blocks...)
	}
	s.seal(a, e, blocks)
	return true
}

func (s *sealer) seal(a *conversation.Arrival, e conversation.Entry, blocks []content.Block) {
	e.Message = fromUser(blocks)
	e.Size = sizeOf(e.Message)
	s.sealed, s.left = append(s.sealed, conversation.Sealed{Arrival: a, Entry: e}), s.left-e.Size.Tokens
}

func (s *sealer) fit(a *conversation.Arrival, blocks []content.Block, budget int) ([]content.Block, error) {
	return fit(blocks, budget, func(whole string) (int64, error) {
		return s.keep(a, escape(whole)) // it will be read outside its frame
	})
}

// quote seals a message that an arrival refers to. It is an entry of its own, so that it can be withheld alone.
func (s *sealer) quote(a, quoted *conversation.Arrival) {
	if quoted == nil || s.err != nil {
		return
	}
	var blocks []content.Block
	most := max(s.most/4, 2*noteTokens)
	blocks, s.err = s.fit(quoted, plainWithin(quoted.Content, most), most)
	h := s.header(quoted)
	h.Overheard, h.Quoted = true, true
	shown := *quoted
	shown.ID, shown.Kind = a.ID, conversation.ArrivalNotice // it takes its place by the reply, and is not itself delivered
	s.seal(&shown, conversation.Entry{Kind: record.EntryNotice}, frame(h, blocks))
}

func (s *sealer) header(a *conversation.Arrival) header {
	h := header{
		AuthorName: a.AuthorName, AuthorID: a.AuthorID, Module: a.Module, Bot: a.Bot, Channel: a.Channel, Thread: a.Thread,
		MessageID: a.MessageID, Time: a.Time.In(s.now.Location()), Stranger: a.Stranger,
	}
	if a.Module != "" { // what a tool says on someone's behalf is not theirs
		h.AuthorName, h.AuthorID = "", ""
	}
	return h
}

func (s *sealer) postedIntro(a *conversation.Arrival) string {
	where := "on this channel"
	if a.Thread != "" {
		where = fmt.Sprintf("in thread %q of this channel", text.Clip(a.Thread, maxAttribute))
	}
	return fmt.Sprintf("At %s, from another conversation, you posted this %s:", a.Time.In(s.now.Location()).Format(timeLayout), where)
}

// describeReply names a reply to the agent that wrote it.
func describeReply(a *conversation.Arrival) string {
	return fmt.Sprintf("Your message to %s/%s that began %q", a.Channel.Server, a.Channel.ID, content.JoinText(a.Content))
}
