package mcpl

import (
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/manifest"
)

// manifestPause is the least time between two fetches. Announcements that come meanwhile become one more fetch.
const manifestPause = time.Second

// keepManifest fetches the manifest when the server announces a change. The announcement itself is never believed.
func (n *negotiator) keepManifest() {
	for n.manifestDue.Wait(n.remote.ctx) {
		raw, err := n.remote.call(n.remote.ctx, "mcpl/manifest", struct{}{})
		var next manifest.Manifest
		if err == nil {
			next, err = manifest.Parse(raw)
		}
		if err == nil {
			n.checkRevision(next)
			if impacts, changed := n.replaceManifest(next); changed {
				n.report(Change{Kind: ChangeManifest, Impacts: impacts})
			}
		} else if n.remote.alive() {
			n.remote.warn("it announced a new manifest, but the old one stands: mcpl/manifest: %v", err)
		}
		_ = backoff.Sleep(n.remote.ctx, manifestPause)
	}
}

func (n *negotiator) checkRevision(m manifest.Manifest) {
	if m.Revision != "" && m.Revision != m.Digest {
		n.remote.warn("its manifest's revision is not the digest of its content")
	}
}

func (n *negotiator) replaceManifest(next manifest.Manifest) (impacts []Impact, changed bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	old, before := n.terms.manifest, n.entitled()
	n.terms.manifest = next
	if old.Digest == next.Digest && reflect.DeepEqual(old.Offer, next.Offer) {
		return nil, false
	}
	n.narrow()
	n.terms.impacts = impactsOf(before, n.entitled())
	return slices.Clone(n.terms.impacts), true
}

func impactsOf(before, after *grant.Grant) (impacts []Impact) {
	add := func(kind, disposition string, subjects ...string) {
		for _, subject := range subjects {
			impacts = append(impacts, Impact{Kind: kind, Subject: subject, Disposition: disposition})
		}
	}
	add("capability-revoked", "applied", (before.Set &^ after.Set).Paths()...)
	add("capability-expansion-pending", "informational", (after.Set &^ before.Set).Paths()...)
	add("capability-expansion-pending", "decision-needed", (after.Denied &^ before.Denied &^ before.Set).Paths()...)
	for _, name := range slices.Sorted(maps.Keys(before.FeatureSets)) {
		now, declared := after.FeatureSets[name]
		switch was, is := before.FeatureSets[name].Disabled == "", declared && now.Disabled == ""; {
		case was && !is:
			add("feature-degraded", "applied", name)
		case is && !was:
			add("feature-restored", "informational", name)
		}
	}
	return impacts
}
