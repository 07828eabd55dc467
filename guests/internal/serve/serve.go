// Package serve is the guest's end of the ABI, shared by the SDKs for policies and modules.
package serve

import (
	"errors"
	"strconv"

	"github.com/ganglion-rt/ganglion/guests/guest"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A Handler answers the calls that follow Init. It leaves the response empty for one that it does not handle.
type Handler func(*wasmabi.Request, *wasmabi.Response)

// A Starter configures a guest, and completes its manifest.
type Starter func(guest.Setup, *wasmabi.Manifest) (Handler, error)

// A Host answers a module's host calls.
type Host func(*wasmabi.HostCall) wasmabi.HostAnswer

// RunHook lets package moduletest run a hook of a *module.Module, a type that cannot be imported here. Package module
// sets it, and so need not export the method.
var RunHook func(module any, hook *wasmabi.Hook, host Host) *wasmabi.Result

type entry struct {
	manifest wasmabi.Manifest
	start    Starter
}

// An instance of a guest is a process of its own, and never runs two calls at once.
var (
	entries  []entry
	handler  Handler
	request  wasmabi.Request
	response wasmabi.Response
	encoded  []byte
)

// Register adds a guest to the binary. Init's entry chooses among them by name; the first is the default.
func Register(manifest wasmabi.Manifest, start Starter) {
	entries = append(entries, entry{manifest, start})
}

// Handle answers one encoded request. The answer is valid until the next.
func Handle(src []byte) []byte {
	response = wasmabi.Response{}
	err := request.Unmarshal(src)
	switch {
	case err != nil:
	case request.Init != nil:
		response.Manifest, err = initialize(request.Init)
	case handler != nil:
		handler(&request, &response)
	}
	if err != nil {
		response = wasmabi.Response{Error: err.Error()}
	}
	encoded = response.AppendTo(encoded[:0])
	return encoded
}

func initialize(in *wasmabi.Init) (*wasmabi.Manifest, error) {
	if len(entries) == 0 {
		return nil, errors.New("nothing is registered: call Register from an init function, since main never runs")
	}
	for _, e := range entries {
		if in.Entry != "" && in.Entry != e.manifest.Name {
			continue
		}
		var err error
		handler, err = Configure(func(setup guest.Setup) (Handler, error) { return e.start(setup, &e.manifest) }, in)
		return &e.manifest, err
	}
	return nil, errors.New("it has no entry named " + strconv.Quote(in.Entry))
}

// Configure runs a guest's configuration, and fails it for any setting that was wrong or never read.
func Configure[T any](configure func(guest.Setup) (T, error), in *wasmabi.Init) (configured T, err error) {
	config, err := guest.ParseObject(in.Config)
	if err != nil {
		return configured, err
	}
	if configured, err = configure(guest.Setup{Config: config, Agents: in.Agents, Limits: in.Limits, Features: in.Features}); err == nil {
		config.RejectUnread()
	}
	if mistakes := config.Err(); mistakes != nil && (err == nil || err.Error() != mistakes.Error()) {
		err = errors.Join(mistakes, err)
	}
	return configured, err
}
