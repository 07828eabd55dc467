package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/internal/pgtest"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model/scripted"
	"github.com/ganglion-rt/ganglion/runtime/postgres"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// A pair is two nodes of a shard. They have one configuration and one model, and each its own proxy to the database.
type pair struct {
	a, b       *rig
	netA, netB *pgtest.Proxy
	shard      string
}

// pairOf makes nodes of a rig and a copy of it, and starts neither.
func pairOf(a *rig) *pair {
	url := pgtest.URL(a.t)
	p := &pair{a: a, netA: pgtest.NewProxy(a.t, url), netB: pgtest.NewProxy(a.t, url), shard: pgtest.Name()}
	p.b = &rig{t: a.t, config: a.snapshot(), model: a.model}
	p.b.agent, p.b.config.Dir = &p.b.config.Agents[0], ""
	a.config.Cluster, p.b.config.Cluster = p.node(p.netA.URL, "a"), p.node(p.netB.URL, "b")
	return p
}

func (p *pair) node(url, name string) runtime.Cluster {
	shard, err := postgres.New(postgres.Options{Database: url, Name: p.shard, Node: name, Lease: 4 * time.Second})
	must(p.a.t, err)
	return shard
}

// start has a lead and b follow.
func (p *pair) start() (a, b *rig) {
	p.a.start().becomes(1, runtime.StateRunning)
	p.b.start().becomes(1, runtime.StateFollowing)
	return p.a, p.b
}

func (r *rig) becomes(n int, state runtime.State) {
	r.t.Helper()
	r.events.await(r.t, n, func(e trace.Event) bool { return e.Kind == trace.StateChanged && e.Outcome == string(state) })
}

// statusWhen asks until a status suits, since nodes learn of each other by heartbeats.
func (r *rig) statusWhen(suits func(runtime.Status) bool) runtime.Status {
	r.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(50 * time.Millisecond) {
		if s := r.status(); suits(s) {
			return s
		} else if time.Now().After(deadline) {
			r.t.Fatalf("the status is still %+v", s)
		}
	}
}

func isOK(s runtime.Status) bool { return s.Store == runtime.StoreOK }

func TestAFollowerTakesMessagesAndTheLeaderAnswersThem(t *testing.T) {
	r, mod := newRig(t), new(probe)
	r.module("mod", mod)
	r.tool("whose", func(ctx context.Context) (string, error) { return whose(ctx), nil })
	r.script(onWord("call", "whose", `{}`))
	a, b := pairOf(r).start()

	equal(t, b.say("c", "hello"), "re: hello")
	m := runtime.Message{Channel: "c", Text: "call", ID: "m\xff\x00", AuthorID: "u1", Metadata: map[string]string{"tenant": "acme"}}
	reply, _, tools := readStream(b.post(m)).end(t)
	holds(t, reply, "acme")
	same(t, tools, "whose")
	equal(t, a.wait(a.post(m), record.OutcomeReplied).Reply, reply)

	equal(t, len(a.replies.all()), 2)
	equal(t, len(b.replies.all()), 0)
	same(t, mod.life.all(), "started")
	b.await(2, trace.ReplyDelivered)
	equal(t, b.count(trace.ReplyDelivered), 0) // or the nodes' metrics would add up to twice the truth

	s := b.statusWhen(isOK)
	equal(t, fmt.Sprint(s.State, " ", s.Modules, " ", s.Conversations > 0, " ", s.Warnings), "following [mod] true []")
	equal(t, len(s.Nodes), 2)
	equal(t, fmt.Sprintln(s.Nodes[0].Name, s.Nodes[0].State, s.Nodes[1].Name, s.Nodes[1].State, s.Nodes[1].Self), "a leading b following true\n")
}

func TestAnOperatorsCallsWorkOnAFollower(t *testing.T) {
	r, paid := paying(t)
	r.config.Webhooks = []runtime.Webhook{{Name: "alerts", Token: "the-token", Channel: runtime.Channel{Server: "app", ID: "ops"}, Post: true}}
	a, b := pairOf(r).start()

	id, sent := b.ask(message("c", "pay"))
	equal(t, b.waiting()[0].ID, id)
	must(t, b.Approve(runtime.WithActor(background, "ann"), id))
	holds(t, paid.nth(t, 1), "47")
	wantErr(t, b.Approve(background, id), record.ErrSettled)
	wantErr(t, b.Deny(background, "NOSUCH", ""), record.ErrNotFound)
	equal(t, b.story(sent.ID).Approvals[0].By, "ann")
	a.replyWith("receipt")

	b.say("d", "one")
	b.say("d", "two")
	conversation := a.replies.await(t, 1, func(r runtime.Reply) bool { return r.Channel == "d" }).Conversation
	move, err := b.Undo(background, conversation, 1, runtime.MoveOptions{})
	must(t, err)
	equal(t, move.Turns, 1)
	equal(t, b.statusWhen(isOK).Rewrites, 1)
	b.say("d", "three")
	holds(t, b.seen(), "one", "!two", "three")

	must(t, b.Quiesce(background))
	equal(t, a.status().State, runtime.StateQuiesced)
	_, err = b.Ask(background, "", "hi")
	wantErr(t, err, runtime.ErrQuiesced)
	must(t, b.Resume(background))

	_, err = b.Send(background, "nowhere", message("c", "hi"))
	wantErr(t, err, mcpl.ErrUnknownServer, "nowhere")
	must(t, b.Forget(background, runtime.ForgetTarget{Conversation: conversation}))
	wantErr(t, b.Abort(background, conversation), record.ErrNotFound)
	equal(t, b.statusWhen(isOK).Rewrites, 2)

	equal(t, b.say("e\x00\xff", "odd \x00 \xff bytes"), a.say("f", "odd \x00 \xff bytes"))

	b.hooks(202, "disk full")
	a.replyWith("disk full")
}

func TestAskForOnAFollowerAsksAgainForAnAnswerThatFits(t *testing.T) {
	r := newRig(t)
	r.script(inTurn(scripted.Say(`{"value":["x"]}`), scripted.Say(`{"value":[1,2]}`), scripted.Say("no"), scripted.Say("no"), scripted.Say("never")))
	_, b := pairOf(r).start()
	numbers, err := runtime.AskFor[[]int](background, b.Runtime, "", "count")
	must(t, err)
	same(t, numbers, 1, 2)
	_, err = runtime.AskFor[[]int](background, b.Runtime, "", "count")
	unfit, ok := errors.AsType[*runtime.AnswerError](err)
	equal(t, ok && unfit.Answer == "never", true)
}

func TestACallThatItsCallerGivesUpIsCancelledOnTheLeader(t *testing.T) {
	r, began, ended := newRig(t), make(chan struct{}), make(chan error, 1)
	r.tool("slow", func(ctx context.Context) (string, error) {
		close(began)
		<-ctx.Done()
		ended <- ctx.Err()
		return "", ctx.Err()
	})
	r.script(calling("slow", `{}`))
	_, b := pairOf(r).start()
	ctx, cancel := context.WithCancel(background)
	asked := async(func() error { _, err := b.Ask(ctx, "", "go"); return err })
	receive(t, began)
	cancel()
	wantErr(t, receive(t, asked), context.Canceled)
	wantErr(t, receive(t, ended), context.Canceled)
}

func TestAStopHandsOverWithWhatWasInFlight(t *testing.T) {
	r, l, mod, added := newRig(t), newLatch(t), new(probe), new(probe)
	r.module("mod", mod)
	a, b := pairOf(r).start()
	must(t, b.AddModule(background, runtime.Module{Name: "added", Go: added}))
	a.say("c", "one")
	r.script(after(l, acknowledge))
	sent := b.send("c", "two")
	reading := readStream(sent)
	receive(t, l.reached)
	r.script(acknowledge)

	must(t, a.Stop(background))
	reply, _, _ := reading.end(t)
	equal(t, reply, "re: two")
	holds(t, b.seen(), "one", "two")
	equal(t, b.replies.nth(t, 1).Text, "re: two")
	same(t, mod.life.all(), "started", "shutdown", "started")
	equal(t, added.life.nth(t, 1), "started")
	equal(t, len(b.statusWhen(isOK).Nodes), 1)
}

func TestALeaderThatIsCutOffStepsDownAndItsCallsGoOn(t *testing.T) {
	for name, cut := range map[string]func(*pgtest.Proxy){"closed": (*pgtest.Proxy).Cut, "silent": (*pgtest.Proxy).Stall} {
		t.Run(name, func(t *testing.T) {
			r, l, runs := newRig(t), newLatch(t), new(tape[error])
			r.tool("slow", func(ctx context.Context) (string, error) {
				runs.add(nil)
				_ = l.pass(context.WithoutCancel(ctx)) // it hangs past the term
				_, err := r.app.Send(context.WithoutCancel(ctx), message("other", "from the past"))
				runs.add(err)
				return "done", nil
			})
			r.script(onWord("call", "slow", `{}`))
			p := pairOf(r)
			a, b := p.start()
			sent := a.send("c", "call")
			receive(t, l.reached)

			cut(p.netA)
			a.becomes(1, runtime.StateFollowing)
			holds(t, a.status().Store, "the database cannot be reached")
			equal(t, a.status().NoLeader, true)
			equal(t, b.say("d", "hello"), "re: hello")
			l.open()
			wantErr(t, runs.nth(t, 2), runtime.ErrLeaderLost)

			p.netA.Restore()
			holds(t, a.wait(sent, record.OutcomeReplied).Reply, "outcome of this call is unknown")
			equal(t, len(runs.all()), 2)
			equal(t, len(a.replies.all()), 0)

			must(t, b.Stop(background))
			a.becomes(2, runtime.StateRunning)
			equal(t, a.say("c", "again"), "re: again")
		})
	}
}

func TestAMessageWhoseCommitIsNotAnsweredIsStoredOnce(t *testing.T) {
	p := pairOf(newRig(t))
	a := p.a.start()
	a.say("c", "one")
	must(t, a.Quiesce(background)) // so that the next commit is the message's
	dropped := p.netA.DropNextCommit()
	sent := a.send("c", "two")
	receive(t, dropped)
	must(t, a.Resume(background))
	equal(t, a.wait(sent, record.OutcomeReplied).Reply, "re: two")
	equal(t, strings.Count(a.seen(), "\ntwo\n"), 1)
}

func TestALeaderThatHangsInsideATransactionDoesNotKeepTheLease(t *testing.T) {
	p := pairOf(newRig(t))
	_, b := p.start()
	frozen := pgtest.Connect(t, pgtest.URL(t))
	_, err := frozen.Exec(background, `BEGIN; SET search_path = ganglion_`+p.shard+`; SELECT check_epoch(epoch) FROM lease`)
	must(t, err)
	p.netA.Stall()
	equal(t, b.say("c", "hello"), "re: hello")
	_, err = frozen.Exec(background, `COMMIT`)
	wantErr(t, err, nil)
	p.netA.Restore()
}

func TestManyCallsAtOnceOnAFollowerEachRunOnce(t *testing.T) {
	a, b := pairOf(newRig(t)).start()
	must(t, a.Quiesce(background))
	var senders sync.WaitGroup
	errs := make([]error, 300)
	for i := range errs {
		senders.Go(func() { _, errs[i] = b.app.Send(background, message("c", fmt.Sprint(i))) })
	}
	senders.Wait()
	must(t, errors.Join(errs...))
	equal(t, a.status().Backlog, len(errs))
}

func TestNodesWhoseConfigurationsDifferAreReported(t *testing.T) {
	p := pairOf(newRig(t))
	p.b.agent.System, p.b.config.Gate.DailyTokens = "Be brief.", 1_000_000
	a, b := p.start()
	s := a.statusWhen(isOK)
	same(t, s.Nodes[1].ConfigDiffers, "agents.helper", "gate")
	holds(t, strings.Join(s.Warnings, ""), "node b differs", "node a", "agents.helper, gate")

	b.config.Gate.DailyTokens = 0
	same(t, b.reload().Changed, "gate")
	a.statusWhen(func(s runtime.Status) bool {
		return len(s.Nodes) == 2 && slices.Equal(s.Nodes[1].ConfigDiffers, []string{"agents.helper"})
	})

	moved := b.snapshot()
	moved.Cluster = p.node(p.netB.URL, "c")
	_, err := b.Reload(background, moved)
	wantErr(t, err, nil, "only a restart")

	b.agent.System = "Be kind."
	b.reload()
	must(t, a.Stop(background))
	b.say("c", "hello")
	holds(t, b.seen(), "Be kind.")
}

func TestAFollowersReloadListsWhatALeadersDoes(t *testing.T) {
	p := pairOf(newRig(t))
	for _, r := range []*rig{p.a, p.b} {
		r.module("kept", new(probe))
		r.module("dropped", new(probe))
		r.config.Webhooks = []runtime.Webhook{{Name: "ci", Token: "the-first-token"}}
	}
	a, b := p.start()
	for _, r := range []*rig{p.a, p.b} {
		r.config.Modules = r.config.Modules[:1]
		r.module("new", new(probe))
		r.config.Webhooks = []runtime.Webhook{{Name: "ci", Token: "the-second-token"}}
		r.config.Policy.Data = []byte(`{"on_call": "u1"}`)
	}
	changes := b.reload()
	same(t, changes.Changed, "policy.data", "webhooks")
	equal(t, fmt.Sprint(changes), fmt.Sprint(a.reload()))
}

func TestANodeThatCannotTakeOverLeavesTheLeaseAndSaysWhy(t *testing.T) {
	p := pairOf(newRig(t))
	p.b.module("broken", &probe{onStart: func(context.Context, modules.Host) error { return errors.New("no licence") }})
	a, b := p.start()
	must(t, a.Stop(background))
	b.statusWhen(func(s runtime.Status) bool { return strings.Contains(strings.Join(s.Warnings, ""), "no licence") })
	a.start()
	equal(t, b.say("c", "hello"), "re: hello")
	equal(t, len(b.replies.all()), 0)
}

func TestABackupIsImportedOnlyIntoAnEmptyShardAndForgottenWithOrWithoutANode(t *testing.T) {
	r, file := newRig(t), filepath.Join(t.TempDir(), "copy.db")
	r.config.Cluster = nil
	r.start()
	for _, channel := range []string{"c", "d", "e"} {
		r.say(channel, "secret of "+channel)
	}
	must(t, r.records().Backup(background, file))
	must(t, r.Stop(background))

	p := pairOf(r)
	shard := r.config.Cluster
	must(t, runtime.Import(background, shard, file))
	wantErr(t, runtime.Import(background, shard, file), nil, "empty")
	forget := func(channel string) {
		_, err := runtime.ForgetIn(background, shard, runtime.ForgetTarget{Channel: runtime.Channel{Server: "app", ID: channel}})
		must(t, err)
	}
	forget("d")
	p.a.start()
	wantErr(t, runtime.Import(background, shard, file), nil, "node a leads")
	forget("e")
	for channel, word := range map[string]string{"c": "secret of c", "d": "!secret", "e": "!secret"} {
		r.say(channel, "and now")
		holds(t, r.seen(), word)
	}
}

func TestAServersCursorsGoToTheNextLeader(t *testing.T) {
	r := newRig(t)
	chat, other := r.server("chat"), r.server("other")
	r.config.Servers[0].KeepCursors = true
	a, _ := pairOf(r).start()
	cursors := func(f *fake, params object) string {
		answer, err := f.link().call("ganglion/cursors", params)
		must(t, err)
		return answer.Get("[result.cursors,error.code]").Raw
	}
	cursors(chat, object{"set": object{"a": "1", "b": "2", "c\n\x00": "3"}})
	cursors(chat, object{"set": object{"b": ""}})
	equal(t, cursors(other, object{}), "[-32601]")
	must(t, a.Stop(background))
	chat.links.nth(t, 2)
	equal(t, cursors(chat, object{}), `[{"a":"1","c\n\u0000":"3"}]`)
	equal(t, cursors(chat, object{"after": "a"}), `[{"c\n\u0000":"3"}]`)
}

func TestAShardOnWhichANodeHasOnlyStartedTakesAnImport(t *testing.T) {
	r, file := newRig(t), filepath.Join(t.TempDir(), "copy.db")
	r.config.Cluster = nil
	r.start().say("c", "hello")
	must(t, r.records().Backup(background, file))
	must(t, r.Stop(background))

	chat := r.server("chat")
	r.config.Servers[0].KeepCursors, r.config.Policy.Data = true, []byte(`{"vip":[]}`)
	pairOf(r).a.start()
	_, err := chat.link().call("ganglion/cursors", object{"set": object{"a": "1"}})
	must(t, err)
	must(t, r.Stop(background))
	must(t, runtime.Import(background, r.config.Cluster, file))
	r.start().say("c", "again")
	holds(t, r.seen(), "hello")
}

func TestTheHostDropsTheCursorsOfAServerThatHasRunWithoutIt(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	for run, keeps := range []bool{true, false, true} {
		r.config.Servers[0].KeepCursors = keeps
		r.start()
		if link := chat.links.nth(t, run+1); keeps {
			answer, err := link.call("ganglion/cursors", object{})
			must(t, err)
			equal(t, answer.Get("result.cursors.a").Exists(), false)
			_, err = link.call("ganglion/cursors", object{"set": object{"a": "1"}})
			must(t, err)
		}
		must(t, r.Stop(background))
	}
}

func TestAFollowerThatMeetsANewerStoreSaysSoAndEndsItsWaits(t *testing.T) {
	p := pairOf(newRig(t))
	_, b := p.start()
	sent := b.post(message("c", "hello"))
	b.wait(sent, record.OutcomeReplied)
	_, err := pgtest.Connect(t, pgtest.URL(t)).Exec(background, `UPDATE ganglion_`+p.shard+`.store_format SET version = version + 1`)
	must(t, err)
	ctx, cancel := context.WithTimeout(background, patience)
	defer cancel()
	_, err = sent.Wait(ctx)
	wantErr(t, err, nil, "upgrade Ganglion")
	holds(t, b.status().Store, "upgrade Ganglion")
}
