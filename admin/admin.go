// Package admin lets an operator see and steer a running runtime.
//
// [API] is all of it, for a private socket from [Listen], through which the CLI's commands reach the runtime. Its
// routes keep working from release to release. [Console] is a web page, behind a token, over the part that reads and
// retries, and if asked the part that settles and undoes. [Monitor] serves Prometheus metrics, health and readiness.
package admin

import (
	"context"
	"net"

	"github.com/ganglion-rt/ganglion/internal/adminwire"
	"github.com/ganglion-rt/ganglion/runtime"
)

// Options are what the [API] needs besides the runtime. The zero value works.
type Options struct {
	// Reload loads the configuration again and applies it. Without one, a reload is refused.
	Reload func(context.Context) (Reloaded, error)
	// Redactor takes secrets out of every answer.
	Redactor *Redactor
}

// Reloaded is the result of a reload.
type Reloaded struct {
	runtime.Changes
	Warnings []string `json:"warnings,omitempty"`
}

// Listen opens the admin socket of a data directory, which only this user can then reach. It replaces the socket of a
// host that crashed, so call it only once the runtime has started, and so holds the directory.
func Listen(dir string) (net.Listener, error) { return adminwire.Listen(dir) }
