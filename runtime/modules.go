package runtime

import (
	"context"

	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/modhost"
)

// AddModule starts a module that no reload will touch. One that must be there before the first message is routed
// belongs in [Config].Modules. A follower only notes the module, and a node starts it each time that it takes over.
func (rt *Runtime) AddModule(ctx context.Context, module Module) error {
	return rt.add(ctx, "AddModule", addition{name: "module " + module.Name, check: module.check, apply: func(ctx context.Context, c *core) error {
		if err := module.check(); err != nil {
			return err
		}
		rt.secrets.Put("module "+module.Name, module.secrets())
		loaded, err := modhost.Load(ctx, modhost.Spec(module), c.settings.Load().guestOptions(rt.log))
		if err != nil {
			return err
		}
		return c.modules.Add(ctx, loaded)
	}})
}

// RemoveModule waits for a module's calls, stops it, and ends its timers and servers. Its state is kept. A configured
// module comes back with the next reload.
func (rt *Runtime) RemoveModule(ctx context.Context, name string) error {
	return rt.remove(ctx, "module "+name, removeModule, name)
}

var removeModule = newAction("RemoveModule", func(ctx context.Context, c *core, name string) error {
	if c.rt.callbacks.Within(ctx, callback.Module, callback.Accounting) {
		return ErrReentrant
	}
	return c.modules.Remove(ctx, name)
})
