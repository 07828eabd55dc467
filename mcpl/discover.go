package mcpl

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
)

const (
	// listPatience is short, because the server may be waiting for our answer before it reads the question.
	listPatience = 1500 * time.Millisecond
	// askedFor is how long a channel that the list did not have is refused without asking again.
	askedFor = 30 * time.Second
	maxAsked = 4096
)

// discover looks for the channels that data names but that are not registered, since a first message can overtake its
// channel's registration: it asks the server, and then looks at the registrations that wait behind the data.
func (ad *admitter) discover(items []item) {
	if !ad.access.orOffered().may(grant.Register | grant.Incoming) {
		return
	}
	missing, ask := ad.missing(items), false
	for id := range missing {
		ask = ad.asked.add(id) || ask
	}
	if !ask {
		return
	}
	ctx, cancel := ad.remote.bound(ad.remote.ctx, listPatience)
	defer cancel()
	result, _ := ad.remote.peer.Call(ctx, "channels/list", struct{}{}) // without an answer the data is refused, which says why
	descriptors, _ := dialect.Registration(result)
	for _, req := range ad.inbox.peek(isRegistration) {
		later, _ := dialect.Registration(req.Params)
		descriptors = append(descriptors, slices.DeleteFunc(later, func(d dialect.Descriptor) bool {
			return !missing[d.ID] && !missing[d.RawID]
		})...)
	}
	if ad.access.orOffered().may(grant.Register) {
		ad.channels.enrol(descriptors)
		ad.channels.table.openDue.Raise()
	}
}

// missing returns the names by which data refers to channels that are not registered.
func (ad *admitter) missing(items []item) (names map[string]bool) {
	for _, it := range items {
		for i := range it.messages {
			m := &it.messages[i]
			// A push's own word for its channel is enough to reply there.
			if m.Flaw != nil || it.lane == LanePush && m.ChannelID != "" && scopeOf(m) == "" {
				continue
			}
			id := cmp.Or(scopeOf(m), m.ChannelID)
			_, known := ad.channels.table.locate(m)
			if known || id+m.RawChannel == "" || id != "" && !ad.remote.settings().allowsChannel(id) {
				continue
			}
			if names == nil {
				names = map[string]bool{}
			}
			names[cmp.Or(id, m.RawChannel)] = true
		}
	}
	return names
}

// An askedSet remembers for a while which channels a server has been asked about.
type askedSet map[string]time.Time

// add reports whether it is time to ask about a channel.
func (s *askedSet) add(id string) bool {
	if time.Since((*s)[id]) < askedFor {
		return false
	}
	if *s == nil || len(*s) >= maxAsked {
		*s = askedSet{}
	}
	(*s)[id] = time.Now()
	return true
}

// unregistered describes the channel of a push that is on no registered one. It has no ID if it is not known at all.
func (ad *admitter) unregistered(m *dialect.Message) dialect.Descriptor {
	switch id := cmp.Or(scopeOf(m), m.ChannelID); {
	case strings.HasSuffix(id, m.RawChannel):
		return dialect.Descriptor{ID: id, RawID: m.RawChannel}
	case id != "": // the raw id may be its parent's
		return dialect.Descriptor{ID: id}
	}
	d, err := ad.channels.recall(ad.keeper.life, m.RawChannel)
	if err != nil {
		ad.remote.warn("channel %q could not be looked up: %v", m.RawChannel, err)
	}
	return d
}

// findChannel returns the registered channel of a message. For a notification, which cannot be sent again once its
// server has caught up with its registrations, the channel of an earlier message does as well.
func (ad *admitter) findChannel(id string, notified bool) (dialect.Descriptor, bool) {
	d, registered := ad.channels.table.find(id)
	if registered || !notified || id == "" {
		return d, registered
	}
	d, err := ad.channels.recall(ad.keeper.life, id)
	return d, err == nil && d.ID == id
}
