// Package grant works out what a server may do, from what it offers and what the operator allows.
//
// A [Grant] is immutable. A connection narrows its own with [Grant.Intersect], which can never add to it.
package grant

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ganglion-rt/ganglion/internal/glob"
)

// An Offer is what a server says that it can do.
type Offer struct {
	Capabilities Set
	FeatureSets  map[string]Declaration
}

// A Declaration describes a feature set.
type Declaration struct {
	Uses     Set
	Invalid  bool // its uses were absent, empty or not all known
	Rollback bool
	Stateful bool
}

// A Policy is the operator's word on a server.
type Policy struct {
	Allow, Deny []string
	FeatureSets glob.Filter
}

// Names reports whether Allow names a capability, in the way that one of [OptIn] needs.
func (p Policy) Names(capability Set) bool {
	return slices.ContainsFunc(p.Allow, func(pattern string) bool { return allowed(pattern).Has(capability) })
}

// A Reason says why a feature set is disabled.
type Reason string

// The reasons.
const (
	InvalidUses      Reason = "invalid_uses"
	NotSelected      Reason = "not_selected"
	CapabilityDenied Reason = "capability_denied"
	NotNegotiated    Reason = "not_negotiated"
)

// A FeatureSet is a declaration and what became of it.
type FeatureSet struct {
	Declaration
	Disabled Reason // empty when it is enabled
}

// A Grant is what a server may do. The zero Grant allows nothing.
type Grant struct {
	Set
	Denied      Set // offered, but not granted
	FeatureSets map[string]FeatureSet
	// Legacy marks a server from before the policy exchange, whose declarations are not held against it.
	Legacy bool
}

// Compute returns the grant for an offer.
func Compute(offer Offer, policy Policy, legacy bool) *Grant {
	denied := OptIn
	for _, pattern := range policy.Allow {
		denied &^= allowed(pattern)
	}
	for _, pattern := range policy.Deny {
		denied |= Covered(pattern)
	}
	if denied.Has(InferenceRequest) {
		denied |= InferenceStreaming
	}
	g := &Grant{
		Set: offer.Capabilities &^ denied, Denied: offer.Capabilities & denied,
		FeatureSets: map[string]FeatureSet{}, Legacy: legacy,
	}
	for name, declared := range offer.FeatureSets {
		set := FeatureSet{Declaration: declared}
		switch {
		case declared.Invalid && !legacy:
			set.Disabled = InvalidUses
		case !policy.FeatureSets.Allows(name):
			set.Disabled = NotSelected
		case declared.Uses&g.Denied != 0, !g.Has(declared.Uses) && !legacy:
			set.Disabled = CapabilityDenied
		}
		g.FeatureSets[name] = set
	}
	return g
}

// Intersect returns what both g and newer allow, described in newer's terms.
func (g *Grant) Intersect(newer *Grant) *Grant {
	both := &Grant{
		Set: g.Set & newer.Set, Denied: newer.Denied | newer.Set&^g.Set,
		FeatureSets: maps.Clone(newer.FeatureSets), Legacy: newer.Legacy,
	}
	for name, set := range both.FeatureSets {
		old, known := g.FeatureSets[name]
		if set.Disabled == "" && (!known || old.Disabled != "") {
			set.Disabled = NotNegotiated
			both.FeatureSets[name] = set
		}
	}
	return both
}

// ToolsOnly returns what is left of g for a server that takes no part in MCPL.
func (g *Grant) ToolsOnly() *Grant { return (&Grant{Set: Tools}).Intersect(g) }

// Names returns the enabled and the disabled feature sets, sorted and never nil.
func (g *Grant) Names() (enabled, disabled []string) {
	enabled, disabled = []string{}, []string{}
	for _, name := range slices.Sorted(maps.Keys(g.FeatureSets)) {
		if g.FeatureSets[name].Disabled == "" {
			enabled = append(enabled, name)
		} else {
			disabled = append(disabled, name)
		}
	}
	return enabled, disabled
}

// The error codes of MCPL for what a grant does not cover.
const (
	CodeFeatureSetDisabled = -32001
	CodeCapabilityDenied   = -32002
	CodeUnknownFeatureSet  = -32003
)

// A Denial says why something is outside a grant.
type Denial struct {
	Code       int
	Message    string
	Capability string
	FeatureSet string
	Reason     Reason
}

// Check returns nil if g holds a capability.
func (g *Grant) Check(capability Set) *Denial {
	if g.Has(capability) {
		return nil
	}
	path := capability.String()
	return &Denial{Code: CodeCapabilityDenied, Message: fmt.Sprintf("Capability denied: %s", path), Capability: path}
}

// CheckUse returns nil if a feature set may use a capability.
func (g *Grant) CheckUse(featureSet string, capability Set) *Denial {
	if denial := g.Check(capability); denial != nil {
		return denial
	}
	set, declared := g.FeatureSets[featureSet]
	d := &Denial{FeatureSet: featureSet}
	switch {
	case !declared:
		d.Code, d.Message = CodeUnknownFeatureSet, fmt.Sprintf("Unknown feature set: %q", featureSet)
	case set.Disabled != "":
		d.Code, d.Message = CodeFeatureSetDisabled, fmt.Sprintf("Feature set not enabled: %s (%s)", featureSet, set.Disabled)
		d.Reason = set.Disabled
	case !set.Uses.Has(capability) && !g.Legacy:
		d.Code, d.Capability, d.Reason = CodeCapabilityDenied, capability.String(), "declaration_mismatch"
		d.Message = fmt.Sprintf("Capability denied: feature set %s does not declare %s in its uses", featureSet, capability)
	default:
		return nil
	}
	return d
}
