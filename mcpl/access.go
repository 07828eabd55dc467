package mcpl

import (
	"sync/atomic"

	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
)

// access says what a server may do now, by its grant and its settings. Only the negotiator changes the grant.
type access struct {
	remote *remote
	grant  atomic.Pointer[grant.Grant]
	// offered has the grant that the server has been offered, for as long as it has answered no policy exchange. That
	// is used for what could not be made good after a late answer: notifications and registrations.
	offered    *access
	unanswered atomic.Bool
}

func newAccess(r *remote) *access {
	a := &access{remote: r, offered: &access{remote: r}}
	a.grant.Store(&grant.Grant{})
	return a
}

// orOffered returns the offered access, while there is one.
func (a *access) orOffered() *access {
	if a.unanswered.Load() {
		return a.offered
	}
	return a
}

// of returns the access by which an item is judged.
func (a *access) of(it item) *access {
	if it.notified() {
		return a.orOffered()
	}
	return a
}

// authorise checks that a feature set may use a capability.
func (a *access) authorise(featureSet string, capability grant.Set) *grant.Denial {
	g := a.grant.Load()
	denial := g.CheckUse(featureSet, capability)
	if denial == nil && !g.FeatureSets[featureSet].Uses.Has(capability) {
		a.remote.warn("feature set %s uses %s without declaring it, which is let pass because it is a legacy server",
			featureSet, capability)
	}
	return denial
}

// need returns [ErrRefused] unless a capability is granted.
func (a *access) need(capability grant.Set) error {
	if !a.may(capability) {
		return refusedf("%s is not in its grant", capability)
	}
	return nil
}

func (a *access) may(capability grant.Set) bool { return a.grant.Load().Has(capability) }

// mayOn is may for a channel, which the operator can also exclude.
func (a *access) mayOn(channel string, capability grant.Set) bool {
	return a.may(capability) && a.remote.settings().allowsChannel(channel)
}

// needOn is need for a channel.
func (a *access) needOn(channel string, capability grant.Set) error {
	if !a.remote.settings().allowsChannel(channel) {
		return refusedf("the channel is excluded by the server's settings")
	}
	return a.need(capability)
}
