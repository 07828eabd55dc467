package runtime

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"go.uber.org/zap"
)

// An addition is a server or a module that the program has added to a running runtime.
type addition struct {
	name  string
	check func() error // all that a follower can tell
	apply func(context.Context, *core) error
}

// additions are those of a node, which applies them to the core of each term.
type additions struct {
	mu   sync.Mutex
	list []addition
}

func (as *additions) put(a addition) (isNew bool) {
	as.mu.Lock()
	defer as.mu.Unlock()
	if isNew = !slices.ContainsFunc(as.list, func(b addition) bool { return b.name == a.name }); isNew {
		as.list = append(as.list, a)
	}
	return isNew
}

func (as *additions) delete(name string) (found bool) {
	as.mu.Lock()
	defer as.mu.Unlock()
	before := len(as.list)
	as.list = slices.DeleteFunc(as.list, func(a addition) bool { return a.name == name })
	return len(as.list) < before
}

// restore applies them side by side, so that a server that hangs holds up nothing else.
func (as *additions) restore(c *core) {
	as.mu.Lock()
	defer as.mu.Unlock()
	for _, a := range as.list {
		c.calls.Go(func() {
			if err := a.apply(c.life, c); err != nil && c.life.Err() == nil {
				c.rt.log.Error("what the program added did not start after the takeover", zap.String("added", a.name), zap.Error(err))
			}
		})
	}
}

func (rt *Runtime) add(ctx context.Context, call string, a addition) error {
	return rt.do(ctx, call, func(ctx context.Context) error {
		c := rt.coreFor(ctx)
		if c == nil {
			err := rt.configure(ctx, func() error { // so that no takeover is under way
				if c = rt.coreFor(ctx); c != nil {
					return nil
				}
				return rt.node.note(a)
			})
			if c == nil {
				return err
			}
		}
		err := c.do(ctx, call, func(ctx context.Context) error { return a.apply(ctx, c) })
		if err == nil && rt.node != nil {
			rt.node.additions.delete(a.name)
			rt.node.additions.put(a)
		}
		return err
	})
}

func (n *node) note(a addition) error {
	err := a.check()
	if err == nil && !n.additions.put(a) {
		err = fmt.Errorf("%s has been added already", a.name)
	}
	return err
}

// remove has the leader remove a server or a module. What only this follower has noted, it forgets.
func (rt *Runtime) remove(ctx context.Context, name string, cmd *command[string, none], id string) error {
	if n := rt.current().node; n != nil && n.additions.delete(name) && rt.coreFor(ctx) == nil {
		return nil
	}
	return cmd.do(ctx, rt, id)
}
