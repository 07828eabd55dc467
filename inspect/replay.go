package inspect

import (
	"context"
	"time"

	"github.com/ganglion-rt/ganglion/internal/routestore"
	"github.com/ganglion-rt/ganglion/router"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// ReplayOptions say over what span a candidate decides. The zero span is the whole journal. Before the span, the
// recorded decisions stand, so that the candidate begins with the bindings that it would have found.
type ReplayOptions struct {
	Agents  []string // as the candidate was given them at its load, the default one first
	Since   time.Time
	InForce bool // only the span of the policy that was last in force
	// Progress, when set, is called after each recorded decision.
	Progress func(done, total int64)
}

// Replay runs the journal through a candidate policy, in the recorded order and at the recorded times, and reports
// what would change. It needs no model and no server, and writes nothing. Its memory grows with the channels, not with
// the messages.
func Replay(ctx context.Context, records record.Reader, candidate *sandbox.Guest, opts ReplayOptions) (Report, error) {
	routings, total, err := records.Routings(ctx)
	if err != nil {
		return Report{}, err
	}
	policies, err := records.Policies(ctx) // after the routings, so that it has all their epochs
	if err != nil {
		return Report{}, err
	}
	p := replay{
		opts: opts, guest: candidate, policy: router.Policy{Guest: candidate, File: candidate.Name(), Limits: candidate.Limits(), Agents: opts.Agents},
		epochs: map[int64]record.Policy{}, recorded: newWorld(), candidate: newWorld(),
		deferred: map[[2]string][]router.DueTimer{}, mended: map[int64]bool{}, report: Report{Differences: []Difference{}},
		lag: lag{times: map[routestore.Identity]times{}},
	}
	for _, policy := range policies {
		p.epochs[policy.Epoch], p.lastEpoch = policy, policy.Epoch
	}
	var done int64
	for r, err := range routings {
		if err == nil {
			err = p.step(ctx, &r)
		}
		if err != nil {
			return p.report, err
		}
		if done++; opts.Progress != nil {
			opts.Progress(done, total)
		}
	}
	return p.report, nil
}

// A replay moves two worlds side by side: what happened, and what would have.
type replay struct {
	opts      ReplayOptions
	guest     *sandbox.Guest
	policy    router.Policy
	epochs    map[int64]record.Policy
	lastEpoch int64

	recorded, candidate world
	epoch               int64
	inSpan              bool
	// deferred has, by channel, the candidate's timers that are due and wait for the recorded firing of the same timer.
	// A live timer fires a little late, or much later after a downtime, and the candidate's would have too.
	deferred map[[2]string][]router.DueTimer
	mended   map[int64]bool // parked events that the candidate has routed, and so would not have seen again
	lag      lag
	report   Report
}

func (p *replay) step(ctx context.Context, r *record.Routing) error {
	p.enter(r)
	switch {
	case r.Decision != nil && r.Fault != "": // its spawn failed, which no policy decides
		return nil
	case !p.inSpan, r.Erased:
		if p.inSpan && r.Message != nil && r.NowMS != 0 {
			p.report.Erased++
		}
		recorded, err := p.recorded.follow(ctx, r)
		if err != nil {
			return err
		}
		p.lag.note(&recorded)
		_, err = p.candidate.follow(ctx, r)
		return err
	}

	if err := p.fireTimers(ctx, r); err != nil {
		return err
	}
	asked := !p.mended[r.Event] && (r.Timer == nil || p.sharesTimer(r.Channel, r.Timer.Name))
	recorded, err := p.recorded.follow(ctx, r)
	if err != nil {
		return err
	}
	defer p.lag.note(&recorded)
	var candidate router.Outcome
	if asked {
		if candidate, err = p.candidate.ask(ctx, p.policyFor(r), r); err != nil {
			return err
		}
	} else if r.Message != nil {
		p.report.Recorded.add(r.Message, recorded)
		return nil
	}
	if r.Message != nil {
		p.report.Messages++
		if recorded.Fault != nil && candidate.Fault == nil {
			p.mended[r.Event] = true
		}
	}
	p.report.compare(r.Message, recorded, candidate)
	return nil
}

// policyFor returns the candidate, as it is to be asked about a recorded event. After its first difference its world is
// another one, in which no view need give the record.
func (p *replay) policyFor(r *record.Routing) router.Policy {
	policy := p.policy
	if r.Decision != nil && p.report.Changed == 0 && len(policy.Agents) > 0 && p.epochs[p.epoch].Hash == p.guest.Hash() {
		policy.Guest = &lagging{Guest: p.guest, moves: p.lag.moves, defaultAgent: policy.Agents[0], recorded: r.Decision}
	}
	return policy
}

// enter follows a change of policy, and notes where the span begins.
func (p *replay) enter(r *record.Routing) {
	begins := !p.inSpan && r.NowMS != 0 && !time.UnixMilli(r.NowMS).Before(p.opts.Since) && (!p.opts.InForce || r.Epoch == p.lastEpoch)
	for ; p.epoch < r.Epoch; p.epoch++ {
		if p.epochs[p.epoch].Name != p.epochs[p.epoch+1].Name {
			p.recorded.ClearState()
			if !p.inSpan {
				p.candidate.ClearState()
			}
		}
	}
	if begins && p.epochs[p.epoch].Name != p.guest.Manifest().Name {
		p.candidate.ClearState()
	}
	p.inSpan = p.inSpan || begins
}

// sharesTimer reports whether a timer is the same one in both worlds. For the policy that was in force its time may
// differ, since channels that share a conversation saw each other's deliveries in an order that is not recorded.
func (p *replay) sharesTimer(channel wasmabi.Channel, name string) bool {
	recorded, candidate := p.recorded.Armed(channel, name), p.candidate.Armed(channel, name)
	return recorded != 0 && candidate != 0 && (recorded == candidate || p.epochs[p.epoch].Hash == p.guest.Hash())
}

// fireTimers fires the timers that only the candidate has, up to the time of the next recorded event.
func (p *replay) fireTimers(ctx context.Context, next *record.Routing) error {
	key := [2]string{next.Channel.Server, next.Channel.ID}
	due := p.deferred[key]
	delete(p.deferred, key)
	for {
		if len(due) == 0 {
			t, found := p.candidate.PopTimer(next.NowMS)
			if !found {
				return nil
			}
			due = append(due, t)
		}
		t := due[0]
		due = due[1:]
		switch key := [2]string{t.Channel.Server, t.Channel.ID}; {
		case p.candidate.Armed(t.Channel, t.Name) != t.AtMS:
		case p.sharesTimer(t.Channel, t.Name):
			p.deferred[key] = append(p.deferred[key], t)
		default:
			firing := record.Routing{Channel: t.Channel, NowMS: t.DueMS, Seed: routestore.EventSeed(0, t.DueMS), Timer: &wasmabi.Timer{Name: t.Name}, Data: next.Data}
			outcome, err := p.candidate.ask(ctx, p.policy, &firing)
			if err != nil {
				return err
			}
			p.report.compare(nil, router.Outcome{}, outcome)
		}
	}
}
