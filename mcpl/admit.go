package mcpl

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

// A verdict is the answer about one message: the whole result of a push, or one entry of a batch's.
type verdict struct {
	MessageID string          `json:"messageId,omitempty"`
	Accepted  bool            `json:"accepted"`
	Reason    string          `json:"reason,omitempty"`
	Detail    string          `json:"detail,omitempty"`
	Coalesce  *coalesceResult `json:"coalesce,omitempty"`
}

type coalesceResult struct {
	Outcome      CoalesceOutcome `json:"outcome"`
	PriorEventID string          `json:"priorEventId,omitempty"`
}

// An admission is a request whose answer waits for the handler.
type admission struct {
	item
	verdicts []verdict
	events   []Event
}

// An admitter turns a server's messages into stored events. Only the goroutine that takes the inbox uses it.
type admitter struct {
	remote   *remote
	access   *access
	channels *channelClient
	inbox    *inbox
	keeper   *keeper

	storm storm
	asked askedSet
}

// admit authorises adjacent data requests, has the handler store what passes in one call, and only then answers.
func (ad *admitter) admit(items []item) {
	ad.keeper.awaitRoom(items)
	ad.discover(items)
	total := 0
	for _, it := range items {
		total += len(it.messages)
	}
	events, waiting := make([]Event, 0, total), make([]admission, 0, len(items))
	for _, it := range items {
		a, before := admission{item: it}, len(events)
		refusal := ad.screen(it)
		if refusal == nil && it.lane == LanePush {
			a.verdicts = []verdict{{Accepted: true}}
			events, refusal = ad.appendPush(events, &it.messages[0], ad.access.of(it))
		} else if refusal == nil {
			events, a.verdicts = ad.appendIncoming(events, it)
		}
		if refusals := a.refusals(refusal); len(refusals) > 0 {
			ad.keeper.handler.Refused(ad.remote.ctx, ad.remote.id, refusals)
		}
		if refusal != nil {
			ad.remote.refuse(it.req, refusal)
		} else {
			a.events = events[before:]
			waiting = append(waiting, a)
		}
	}
	waiting, receipts, err := ad.keeper.store(waiting, events)
	replaced := slices.ContainsFunc(receipts, func(r Receipt) bool { return r.Outcome == OutcomeReplaced })
	for _, a := range waiting {
		if err != nil {
			ad.remote.refuse(a.req, tryLater("the host could not store this"))
		} else {
			receipts = a.answer(receipts)
		}
	}
	if replaced && ad.storm.due(time.Now()) {
		_ = backoff.Sleep(ad.remote.ctx, lull)
	}
}

// screen applies the checks that concern a request as a whole.
func (ad *admitter) screen(it item) *jsonrpc.Error {
	switch {
	case it.notified(): // it cannot be asked to come again, so even during a stop it is kept
	case ad.remote.hostStopping():
		return tryLater("the host is stopping")
	case ad.inbox.held():
		return tryLater("the connection is closing")
	}
	capability := grant.Incoming
	if it.lane == LanePush {
		capability = grant.PushEvents
	}
	if denial := ad.access.of(it).grant.Load().Check(capability); denial != nil {
		return denied(denial)
	}
	if it.flaw != nil {
		return invalidParams(it.flaw)
	}
	return nil
}

// refusals lists the messages with an id that are refused for good, by their own verdicts or with their whole request.
func (a admission) refusals(whole *jsonrpc.Error) (refusals []Refusal) {
	for i := range a.messages {
		m := &a.messages[i]
		r := Refusal{ID: m.ID, Channel: cmp.Or(m.ChannelID, scopeOf(m), m.RawChannel)}
		switch {
		case m.ID == "" || whole != nil && whole.Retryable() || whole == nil && a.verdicts[i].Accepted:
			continue
		case whole != nil:
			r.Why = whole.Message
		default:
			r.Why = cmp.Or(a.verdicts[i].Detail, "enabled_channels or disabled_channels leaves its channel out")
		}
		refusals = append(refusals, r)
	}
	return refusals
}

// answer uses up one receipt for each accepted message, and returns the rest.
func (a admission) answer(receipts []Receipt) []Receipt {
	for i := range a.verdicts {
		if !a.verdicts[i].Accepted {
			continue
		}
		if r := receipts[0]; a.messages[i].Coalesce != nil && r.Outcome != "" {
			a.verdicts[i].Coalesce = &coalesceResult{Outcome: r.Outcome, PriorEventID: r.PriorEventID}
		}
		receipts = receipts[1:]
	}
	if a.lane == LanePush {
		a.req.Reply(a.verdicts[0])
	} else {
		a.req.Reply(itemised[verdict]{a.verdicts})
	}
	return receipts
}

type itemised[T any] struct {
	Results []T `json:"results"`
}

func (ad *admitter) appendIncoming(events []Event, it item) ([]Event, []verdict) {
	verdicts := make([]verdict, len(it.messages))
	for i := range it.messages {
		m, v := &it.messages[i], &verdicts[i]
		v.MessageID = m.ID
		switch d, registered := ad.findChannel(m.ChannelID, it.notified()); {
		case m.Flaw != nil && m.Flaw.Coalesce:
			v.Reason, v.Detail = "coalesce_invalid", m.Flaw.Error()
		case m.Flaw != nil:
			v.Reason, v.Detail = "invalid_message", m.Flaw.Error()
		case !ad.remote.settings().allowsChannel(m.ChannelID):
			v.Reason = "channel_not_permitted"
			continue // the operator knows
		case !registered && it.notified(): // its server would never learn of a refusal
			event := newEvent(LaneIncoming, m, dialect.Descriptor{ID: m.ChannelID}, m.ChannelID)
			event.Variant, event.Coalesce = "unregistered "+event.Variant, nil // so that it counts if it comes again
			event.Unroutable, v.Detail = "its server has not registered its channel", fmt.Sprintf("channel %q is not registered", m.ChannelID)
			v.Accepted, events = true, append(events, event)
		case !registered:
			v.Reason, v.Detail = "unknown_channel", fmt.Sprintf("channel %q is not registered", m.ChannelID)
		default:
			v.Accepted, events = true, append(events, newEvent(LaneIncoming, m, d, d.ID))
			continue
		}
		ad.remote.warn("a message was refused: %s", v.Detail)
	}
	return events, verdicts
}

// appendPush finds out where a push belongs. One that names a channel is a message of that channel, and needs the
// same authority as any other, because that is how servers deliver mentions on channels that are closed.
func (ad *admitter) appendPush(events []Event, m *dialect.Message, may *access) ([]Event, *jsonrpc.Error) {
	if denial := may.authorise(m.FeatureSet, grant.PushEvents); denial != nil {
		return events, denied(denial)
	}
	scope := scopeOf(m)
	d, registered := ad.channels.table.locate(m)
	if !registered { // it can be replied to, but is never opened
		d = ad.unregistered(m)
	}
	switch data := (errorData{ChannelID: d.ID}); {
	case d.ID == "":
	case !may.mayOn(d.ID, grant.Incoming):
		return events, wireError(codeChannelNotPermitted, "Channel not permitted: "+d.ID, data)
	case scope != "" && !registered:
		return events, wireError(codeUnknownChannel, "Unknown channel: "+d.ID, data)
	}
	event := newEvent(LanePush, m, d, scope)
	if d.ID == "" && m.RawChannel != "" {
		event.Unroutable = fmt.Sprintf("it names channel %q, which the server has not registered", m.RawChannel)
	}
	return append(events, event), nil
}

// scopeOf returns the channel to which a push's subject is scoped, if any.
func scopeOf(m *dialect.Message) string {
	if m.Coalesce == nil {
		return ""
	}
	return m.Coalesce.ChannelID
}

// newEvent builds an event on a channel, which may be none. Its subject is scoped to the given channel, or else to its
// feature set.
func newEvent(lane Lane, m *dialect.Message, d dialect.Descriptor, scope string) Event {
	e := Event{
		Lane: lane, ID: m.ID, EventID: m.EventID, Variant: m.Variant, AuthorID: m.AuthorID, AuthorName: m.AuthorName,
		Time: m.Time, Content: m.Content, Metadata: m.Metadata, FeatureSet: m.FeatureSet,
	}
	d.Kind, e.Tags = m.Classify(d.Kind)
	if d.ID != "" {
		e.Channel, e.Thread = channelOf(d), m.Thread
	}
	if wish := m.Coalesce; wish != nil {
		subject := "channel " + strconv.Quote(scope)
		if scope == "" {
			subject = "set " + strconv.Quote(m.FeatureSet)
		}
		e.Coalesce = &Coalesce{
			Subject: subject + " " + wish.Key, Key: wish.Key, ChannelID: scope,
			Initial: wish.Initial, Deferred: wish.Deferred, Retract: wish.Retract, Data: wish.Data,
		}
	}
	return e
}
