package runtime_test

import (
	"context"
	"errors"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// An accountant hands each accounting to the test, which answers it.
type accountant chan chan error

func (a accountant) account(ctx context.Context) error {
	verdict := make(chan error, 1)
	select {
	case a <- verdict:
	case <-ctx.Done():
		return ctx.Err()
	}
	return <-verdict // even when it has been overtaken
}

// withAccountant adds one to a rig whose servers are connected, and passes its first accounting.
func withAccountant(r *rig) accountant {
	a := make(accountant)
	must(r.t, r.AddModule(background, runtime.Module{Name: "books", Go: &probe{hooks: modules.Hooks{Account: a.account}}}))
	receive(r.t, a) <- nil
	r.say("dm", "released")
	return a
}

var errBooks = errors.New("the books do not add up")

func TestAccountingHoldsRoutingButAcknowledges(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	r.config.Servers[0].Allow = []string{"inferenceRequest"}
	r.start()
	chat.link()
	books := withAccountant(r)
	ask := object{"featureSet": "think", "messages": []object{{"role": "user", "content": "a question"}}}

	reconciled := async(func() error { return r.Reconcile(background) })
	verdict := receive(t, books)
	chat.say("dm1", "held")
	answer, _ := chat.link().call("inference/request", ask)
	equal(t, answer.Get("error.data.retryable").Bool(), true)
	holds(t, r.status().Hold, "accounting")
	equal(t, r.status().Backlog, 1)

	verdict <- nil
	must(t, receive(t, reconciled))
	chat.reply("held")
	equal(t, chat.accepted("inference/request", ask).Get("content").Str, "re: a question")
}

func TestFailedAccountingClosesTheNewcomerFirstAndRecyclesTheOthers(t *testing.T) {
	r := newRig(t)
	steady, once, newcomer := r.server("steady"), r.server("once"), newFake(t, "new")
	r.config.Servers[1].NoReconnect = true
	r.start()
	steady.link()
	once.link()
	books := withAccountant(r)

	connected := async(func() error { return r.Connect(background, newcomer.Server) })
	receive(t, books) <- errBooks
	wantErr(t, receive(t, connected), errBooks)
	same(t, r.serverIDs(), "steady")
	r.await(2, trace.ServerClosed)
	var order []string
	for _, e := range r.events.where(func(e trace.Event) bool { return e.Kind == trace.ServerRecycled || e.Kind == trace.ServerClosed }) {
		if e.Kind == trace.ServerRecycled || e.Server == "new" {
			order = append(order, string(e.Kind)+" "+e.Server)
		}
	}
	same(t, order, "server_closed new", "server_recycled once", "server_recycled steady")

	// The recycled server's data waits for the accounting that its return asks for.
	verdict := receive(t, books)
	steady.links.nth(t, 2)
	steady.say("dm1", "held")
	equal(t, r.status().Backlog, 1)
	verdict <- nil
	steady.reply("held")

	connected = async(func() error { return r.Connect(background, newcomer.Server) })
	receive(t, books) <- nil
	must(t, receive(t, connected))
}

func TestRoutingStaysHeldUntilAnAccountingSucceeds(t *testing.T) {
	r := newRig(t).start()
	books := withAccountant(r)
	reconciled := async(func() error { return r.Reconcile(background) })
	receive(t, books) <- errBooks
	wantErr(t, receive(t, reconciled), errBooks)
	r.send("dm", "held")
	holds(t, r.status().Hold, "accounting failed", "module books", errBooks.Error())

	resumed := async(func() error { return r.Resume(background) })
	receive(t, books) <- nil
	must(t, receive(t, resumed))
	equal(t, r.replies.nth(t, 2).Text, "re: held")
}

func TestRemovingAFailedAccountantReleasesRouting(t *testing.T) {
	r := newRig(t)
	r.module("books", &probe{hooks: modules.Hooks{Account: func(context.Context) error { return errBooks }}})
	r.start().await(1, trace.AccountingFailed)
	must(t, r.RemoveModule(background, "books"))
	r.say("dm", "hello")
}

func TestOnlyTheNewestAccountingCounts(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	r.start()
	chat.link()
	books := withAccountant(r)
	for _, staleVerdict := range []error{nil, errBooks} {
		first := async(func() error { return r.Reconcile(background) })
		stale := receive(t, books)
		second := async(func() error { return r.Reconcile(background) })
		newest := receive(t, books)
		stale <- staleVerdict
		holds(t, r.status().Hold, "accounting, since")
		newest <- nil
		must(t, errors.Join(receive(t, first), receive(t, second)))
	}
	equal(t, r.count(trace.ServerRecycled), 0)
}

func TestChangedToolListTakesTheAccountingHold(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	r.start()
	chat.say("dm1", "tools are known")
	chat.reply("tools are known")
	books := withAccountant(r)
	chat.answer("tools/list", object{"tools": []object{{"name": "fresh"}}})
	chat.link().send(object{"method": "notifications/tools/list_changed"})
	verdict := receive(t, books)
	holds(t, r.status().Hold, "the tools of server chat changed")
	verdict <- nil
}

func TestNothingIsRecycledDuringAStop(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	r.start()
	chat.link()
	books := withAccountant(r)
	reconciled := async(func() error { return r.Reconcile(background) })
	verdict := receive(t, books)
	stopped := async(func() error { return r.Stop(background) })
	wantErr(t, receive(t, reconciled), runtime.ErrStopping)
	verdict <- errBooks
	must(t, receive(t, stopped))
	equal(t, r.count(trace.ServerRecycled)+r.count(trace.AccountingFailed), 0)
}

func TestAccountingCannotWaitForItself(t *testing.T) {
	r, errs := newRig(t), make(chan error, 3)
	r.module("books", &probe{hooks: modules.Hooks{Account: func(ctx context.Context) error {
		errs <- r.Reconcile(ctx)
		errs <- r.Resume(ctx)
		errs <- r.Connect(ctx, mcpl.Server{ID: "s", Command: "none"})
		return nil
	}}})
	r.start()
	for range 3 {
		wantErr(t, receive(t, errs), runtime.ErrReentrant)
	}
}

func TestFailedPolicyExchangeOfAConnectDisturbsNoOtherServer(t *testing.T) {
	r := newRig(t)
	chat, picky := r.server("chat"), newFake(t, "picky")
	picky.handle("featureSets/update", func(gjson.Result) (object, bool) { return object{"code": -32603, "message": "broken"}, false })
	r.start()
	chat.link()
	withAccountant(r)
	wantErr(t, r.Connect(background, picky.Server), nil, "picky")
	same(t, r.serverIDs(), "chat")
	chat.say("dm1", "flows")
	chat.reply("flows")
	equal(t, len(chat.links.all()), 1)
}

func TestServerClosedWhileDownFreesItsID(t *testing.T) {
	r := newRig(t)
	chat := r.server("chat")
	chat.setDown(true)
	r.start().await(1, trace.ServerDropped)
	wantErr(t, r.Connect(background, chat.Server), mcpl.ErrExists, "the configuration")
	must(t, r.Disconnect(background, "chat"))
	chat.setDown(false)
	must(t, r.Connect(background, chat.Server))
	equal(t, r.count(trace.ServerClosed), 1)
}
