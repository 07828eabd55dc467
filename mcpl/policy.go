package mcpl

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/internal/wakeup"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/manifest"
)

// longestPolicyWait ends the hold before servers give up on what is in it, which they do after 30 s.
const longestPolicyWait = 20 * time.Second

// terms is what a connection knows of its server.
type terms struct {
	protocol string
	software string
	hasTools bool
	manifest manifest.Manifest
	legacy   bool          // it does not know the policy exchange
	told     *policyParams // what it last answered to
	receipt  string        // how it took that
	impacts  []Impact      // of the last change to its manifest
}

type policyParams struct {
	Effective []string `json:"effectiveCapabilities"`
	Denied    []string `json:"deniedCapabilities"`
	Enabled   []string `json:"enabled"`
	Disabled  []string `json:"disabled"`
}

func describe(g *grant.Grant) *policyParams {
	p := &policyParams{Effective: g.Paths(), Denied: g.Denied.Paths()}
	p.Enabled, p.Disabled = g.Names()
	return p
}

// A closeRequest is a server's refusal of its grant, with the wish to be closed.
type closeRequest struct{ reason string }

func (r *closeRequest) Error() string {
	return "the server refused its grant and asked to be closed: " + r.reason
}

// A negotiator works out a server's grant from its manifest and its settings, agrees it with the server in the policy
// exchange, and puts it in force.
type negotiator struct {
	remote *remote
	access *access
	onGain func(grant.Set) // is given what each new grant adds, under mu
	report func(Change)

	policyDue   wakeup.Signal
	manifestDue wakeup.Signal

	mu    sync.Mutex // held whenever the grant or the settings change
	terms terms
	// Exchanges count from 1. A late answer counts unless a later exchange has had its own.
	asked, answered int
}

func (n *negotiator) setTerms(t terms) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.terms = t
}

// offer returns the grant that the server would be offered now.
func (n *negotiator) offer() *grant.Grant {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.entitled()
}

// entitled returns the most that the manifest and the settings allow now. The caller holds n.mu.
func (n *negotiator) entitled() *grant.Grant {
	offer, s := n.terms.manifest.Offer, n.remote.settings()
	if n.terms.hasTools {
		offer.Capabilities |= grant.Tools
	}
	g := grant.Compute(offer, s.policy(), n.terms.legacy && !s.Strict)
	if n.terms.legacy && s.Strict {
		return g.ToolsOnly()
	}
	return g
}

// adjust applies new settings, and takes away at once what they no longer allow.
func (n *negotiator) adjust(s *settings) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.remote.current.Swap(s).Strict != s.Strict {
		n.terms.told = nil
	}
	n.narrow()
}

// narrow takes away at once whatever the server is no longer entitled to. Anything that it has gained waits for its
// receipt, except tools, which belong to MCP and need none. The caller holds n.mu.
func (n *negotiator) narrow() {
	agreed := *n.access.grant.Load()
	agreed.Set |= grant.Tools
	now := n.entitled()
	n.access.offered.grant.Store(now)
	n.enforce(agreed.Intersect(now))
	n.policyDue.Raise()
}

// enforce puts a grant in force. The caller holds n.mu.
func (n *negotiator) enforce(g *grant.Grant) {
	n.onGain(g.Set &^ n.access.grant.Swap(g).Set)
}

// firstExchange puts the first grant in force. A plain MCP server is not asked.
func (n *negotiator) firstExchange() error {
	n.mu.Lock()
	n.narrow()
	n.mu.Unlock()
	if !n.remote.extended.Load() {
		return nil
	}
	n.access.unanswered.Store(true)
	if err := n.negotiate(); err != nil {
		return fmt.Errorf("policy exchange: %w", err)
	}
	return nil
}

// keepPolicy tells the server of every later change to its grant, one exchange at a time.
func (n *negotiator) keepPolicy() {
	for n.policyDue.Wait(n.remote.ctx) {
		if err := n.negotiate(); err != nil && n.remote.alive() {
			n.remote.warn("it did not take its new grant, so that only the reductions apply: %v", err)
		}
	}
}

// negotiate offers the server what it is entitled to, unless that is what it was told last.
func (n *negotiator) negotiate() error {
	n.mu.Lock()
	offered := n.entitled()
	params := describe(offered)
	// A reduction that was undone before it could be sent still has to be made good by a receipt.
	settled := reflect.DeepEqual(params, n.terms.told) && (n.terms.receipt == receiptRefused ||
		n.terms.receipt == receiptSilent || reflect.DeepEqual(params, describe(n.access.grant.Load())))
	n.asked++
	exchange := n.asked
	n.mu.Unlock()
	if settled {
		return nil
	}
	ctx, cancel := n.remote.bound(n.remote.ctx, min(n.remote.settings().RequestTimeout, longestPolicyWait))
	defer cancel()
	outcome := make(chan error, 1)
	if err := n.remote.peer.Ask("featureSets/update", params, func(receipt gjson.Result, err error) {
		if n.countsAnswer(exchange) {
			err = n.takeReceipt(offered, receipt, err)
			n.access.unanswered.Store(false)
		}
		if err != nil && ctx.Err() != nil {
			n.remote.warn("its late answer to featureSets/update grants it nothing new: %v", err)
		}
		outcome <- err
	}); err != nil {
		return err
	}
	select {
	case err := <-outcome:
		return err
	case <-n.remote.session.Done():
	case <-ctx.Done():
	}
	if len(outcome) > 0 { // the answer came just before the end
		return <-outcome
	}
	if _, silent := errors.AsType[timeoutError](context.Cause(ctx)); !silent {
		return cmp.Or(context.Cause(ctx), n.remote.session.Err())
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.answered < exchange {
		n.remote.warn("it has not answered featureSets/update, so that nothing new is granted to it but its tools until it does")
		n.terms.told, n.terms.receipt = params, receiptSilent
	}
	return nil
}

func (n *negotiator) countsAnswer(exchange int) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.answered = max(n.answered, exchange)
	return n.answered == exchange
}

// How a server took its grant, as [Status] shows it.
const (
	receiptAccepted = "accepted"
	receiptDegraded = "degraded"
	receiptLegacy   = "legacy"
	receiptRefused  = "mcp-only"
	receiptSilent   = "unanswered"
)

// takeReceipt runs before the server's next frame is read, so that what follows a receipt meets the new grant.
func (n *negotiator) takeReceipt(offered *grant.Grant, receipt gjson.Result, err error) error {
	accepted := receipt.Get("accepted")
	switch {
	case unimplemented(err), err == nil && !accepted.Exists():
		n.settle(receiptLegacy, offered)
		n.warnOfLegacy()
	case err != nil:
		return err
	case accepted.Type == gjson.True && receipt.Get("mode").Str == "degraded":
		n.settle(receiptDegraded, offered)
		n.remote.warn("it runs degraded, without %s", receipt.Get("unavailableFeatures.#.featureSet").Raw)
	case accepted.Type == gjson.True:
		n.settle(receiptAccepted, offered)
	case accepted.Type != gjson.False:
		return errors.New(`the receipt's "accepted" is neither true nor false`)
	default:
		n.settle(receiptRefused, offered)
		reason := dialect.OneLine(cmp.Or(receipt.Get("reason").Str, "it gave no reason"), 4096)
		if missing := receipt.Get("missingCapabilities.0"); missing.Exists() {
			reason += ", missing " + dialect.OneLine(receipt.Get("missingCapabilities").Raw, 500)
		}
		if receipt.Get("fallback").Str == "close" {
			refusal := &closeRequest{reason}
			n.remote.end(refusal)
			return refusal
		}
		n.remote.warn("it refused its grant, so that only its tools are used: %s", reason)
	}
	return nil
}

// settle puts in force what an answer allows. No answer can widen what was offered, or what the settings say now.
func (n *negotiator) settle(receipt string, offered *grant.Grant) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.terms.receipt, n.terms.told, n.terms.legacy = receipt, describe(offered), receipt == receiptLegacy
	switch now := n.entitled(); receipt {
	case receiptLegacy: // it cannot be told anything, so that there is nothing to wait for
		n.terms.told = describe(now)
		n.enforce(now)
	case receiptRefused:
		n.enforce(now.ToolsOnly())
	default:
		agreed := *offered
		agreed.Set |= grant.Tools
		n.enforce(agreed.Intersect(now))
	}
}

func (n *negotiator) warnOfLegacy() {
	if n.remote.settings().Strict {
		n.remote.warn("it does not know the policy exchange and strict is set, so that only its tools are used")
		return
	}
	for name, set := range n.access.grant.Load().FeatureSets {
		if set.Invalid {
			n.remote.warn("feature set %s declares invalid uses, which is let pass because it is a legacy server", name)
		}
	}
}
