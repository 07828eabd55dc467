package mcpl

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

const (
	// listPatience is short, because the server may be waiting for our answer before it reads the question.
	listPatience = 1500 * time.Millisecond
	// askedFor is how long a channel that the list did not have is refused without asking again.
	askedFor = 30 * time.Second
	maxAsked = 4096
)

type registrationResult struct {
	ID       string `json:"id"`
	Accepted bool   `json:"accepted"`
	Reason   string `json:"reason,omitempty"`
}

// register serves channels/register and channels/changed, whether they come as requests or as notifications.
func (c *conn) register(req *jsonrpc.Request) {
	descriptors, flaw := dialect.Registration(req.Params)
	if flaw != nil {
		c.refuse(req, invalidParams(flaw))
		return
	}
	for _, id := range dialect.Removed(req.Params.Get("removed")) {
		c.channels.remove(id)
	}
	results := c.enrol(descriptors)
	if i := slices.IndexFunc(results, func(r registrationResult) bool { return !r.Accepted }); i >= 0 && req.ID == nil {
		c.warn("it cannot be told that channel %q was refused (%s), as it sent a notification", results[i].ID, results[i].Reason)
	}
	req.Reply(itemised[registrationResult]{results})
	c.channels.openDue.raise() // only now: a server that does one thing at a time is waiting for that answer
}

// enrol authorises each descriptor by itself.
func (c *conn) enrol(descriptors []dialect.Descriptor) []registrationResult {
	results := make([]registrationResult, len(descriptors))
	for i, d := range descriptors {
		var reason string
		switch {
		case d.Invalid:
			reason = "invalid_descriptor"
		case !c.settings().allowsChannel(d.ID):
			reason = "capability_denied"
		case !c.channels.add(d):
			reason = "too_many_channels"
		}
		results[i] = registrationResult{ID: d.ID, Accepted: reason == "", Reason: reason}
	}
	return results
}

// discover looks for the channels that data names but that are not registered, since a first message can overtake its
// channel's registration: it asks the server, and then looks at the registrations that wait behind the data.
func (c *conn) discover(items []item) {
	if !c.may(grant.Register | grant.Incoming) {
		return
	}
	missing, ask := c.missing(items), false
	for id := range missing {
		ask = c.channels.asked.add(id) || ask
	}
	if !ask {
		return
	}
	ctx, cancel := c.bound(c.ctx, listPatience)
	defer cancel()
	result, _ := c.peer.Call(ctx, "channels/list", struct{}{}) // without an answer the data is refused, which says why
	descriptors, _ := dialect.Registration(result)
	for _, req := range c.inbox.peek(isRegistration) {
		later, _ := dialect.Registration(req.Params)
		descriptors = append(descriptors, slices.DeleteFunc(later, func(d dialect.Descriptor) bool {
			return !missing[d.ID] && !missing[d.RawID]
		})...)
	}
	if c.may(grant.Register) {
		c.enrol(descriptors)
		c.channels.openDue.raise()
	}
}

// missing returns the names by which data refers to channels that are not registered.
func (c *conn) missing(items []item) (names map[string]bool) {
	for _, it := range items {
		for i := range it.messages {
			m := &it.messages[i]
			// A push's own word for its channel is enough to reply there.
			if m.Flaw != nil || it.lane == LanePush && m.ChannelID != "" && scopeOf(m) == "" {
				continue
			}
			id := cmp.Or(scopeOf(m), m.ChannelID)
			if _, known := c.channels.locate(m); known || id+m.RawChannel == "" || id != "" && !c.settings().allowsChannel(id) {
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

func isRegistration(req *jsonrpc.Request) bool {
	return req.Method == "channels/register" || req.Method == "channels/changed"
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

type wireDescriptor struct {
	ID        string          `json:"id"`
	Type      string          `json:"type"`
	Label     string          `json:"label"`
	Direction string          `json:"direction"`
	Address   json.RawMessage `json:"address,omitempty"`
}

// listChannels tells a server which of its own channels the host knows.
func (c *conn) listChannels(req *jsonrpc.Request) {
	list := []wireDescriptor{}
	for _, r := range c.channels.all() {
		if c.settings().allowsChannel(r.ID) {
			list = append(list, wireDescriptor{r.ID, r.Type, r.Label, cmp.Or(r.Direction, "bidirectional"), r.Address})
		}
	}
	req.Reply(struct {
		Channels []wireDescriptor `json:"channels"`
	}{list})
}
