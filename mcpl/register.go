package mcpl

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

type registrationResult struct {
	ID       string `json:"id"`
	Accepted bool   `json:"accepted"`
	Reason   string `json:"reason,omitempty"`
}

func isRegistration(req *jsonrpc.Request) bool {
	return req.Method == "channels/register" || req.Method == "channels/changed"
}

// register serves channels/register and channels/changed, whether they come as requests or as notifications.
func (ch *channelClient) register(req *jsonrpc.Request) {
	descriptors, flaw := dialect.Registration(req.Params)
	if flaw != nil {
		ch.remote.refuse(req, invalidParams(flaw))
		return
	}
	for _, id := range dialect.Removed(req.Params.Get("removed")) {
		ch.table.remove(id)
	}
	results := ch.enrol(descriptors)
	if i := slices.IndexFunc(results, func(r registrationResult) bool { return !r.Accepted }); i >= 0 && req.ID == nil {
		ch.remote.warn("it cannot be told that channel %q was refused (%s), as it sent a notification",
			results[i].ID, results[i].Reason)
	}
	req.Reply(itemised[registrationResult]{results})
	ch.table.openDue.Raise() // only now: a server that does one thing at a time is waiting for that answer
}

// enrol authorises each descriptor by itself.
func (ch *channelClient) enrol(descriptors []dialect.Descriptor) []registrationResult {
	results := make([]registrationResult, len(descriptors))
	for i, d := range descriptors {
		var reason string
		switch {
		case d.Invalid:
			reason = "invalid_descriptor"
		case !ch.remote.settings().allowsChannel(d.ID):
			reason = "capability_denied"
			ch.table.exclude(d)
		case !ch.table.add(d):
			reason = "too_many_channels"
		}
		results[i] = registrationResult{ID: d.ID, Accepted: reason == "", Reason: reason}
	}
	ch.table.begin()
	return results
}

type wireDescriptor struct {
	ID        string          `json:"id"`
	Type      string          `json:"type"`
	Label     string          `json:"label"`
	Direction string          `json:"direction"`
	Address   json.RawMessage `json:"address,omitempty"`
}

// list tells a server which of its own channels the host knows.
func (ch *channelClient) list(req *jsonrpc.Request) {
	list := []wireDescriptor{}
	for _, r := range ch.table.all() {
		if ch.remote.settings().allowsChannel(r.ID) {
			list = append(list, wireDescriptor{r.ID, r.Type, r.Label, cmp.Or(r.Direction, "bidirectional"), r.Address})
		}
	}
	req.Reply(struct {
		Channels []wireDescriptor `json:"channels"`
	}{list})
}
