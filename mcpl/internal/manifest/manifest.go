// Package manifest reads what an MCPL server says about itself, and computes its digest.
package manifest

import (
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
)

const maxSize = 1 << 20

// Reserved is a name that no feature set may have, so that the host can store its own state under it.
const Reserved = "mcpl/host"

// A Manifest is a server's experimental.mcpl object.
type Manifest struct {
	grant.Offer
	Version  string
	Revision string // the digest that the server claims
	Digest   string // the digest of what it sent; empty when that has none
}

// Parse reads a manifest. A flaw in one declaration spoils only that one, so that whatever was removed stays removed.
func Parse(raw gjson.Result) (Manifest, error) {
	if !raw.IsObject() {
		return Manifest{}, ErrNotObject
	}
	if len(raw.Raw) > maxSize {
		return Manifest{}, errors.New("the manifest is larger than 1 MiB")
	}
	m := Manifest{
		Offer:    grant.Offer{Capabilities: grant.Advertised(raw), FeatureSets: map[string]grant.Declaration{}},
		Version:  strings.Clone(raw.Get("version").String()),
		Revision: strings.Clone(raw.Get("revision").Str),
	}
	m.Digest, _ = Digest([]byte(raw.Raw)) // the content is what counts, even when it has no digest
	sets := raw.Get("featureSets")
	sets.ForEach(func(name, set gjson.Result) bool {
		if sets.IsArray() {
			name = set.Get("name")
		}
		if name.Str != "" && name.Str != Reserved {
			m.FeatureSets[strings.Clone(name.Str)] = declaration(set)
		}
		return true
	})
	return m, nil
}

func declaration(set gjson.Result) grant.Declaration {
	d := grant.Declaration{Rollback: set.Get("rollback").Type == gjson.True}
	d.Stateful = d.Rollback || set.Get("hostState").Type == gjson.True
	uses := set.Get("uses")
	for _, use := range uses.Array() {
		capability := grant.Named(use.Str)
		d.Uses |= capability
		d.Invalid = d.Invalid || capability == 0
	}
	d.Invalid = d.Invalid || !uses.IsArray() || d.Uses == 0
	return d
}
