package fleet

import (
	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/mcpl"
)

// SecretsOf lists the values that a server's settings name like a secret.
func SecretsOf(s mcpl.Server) []string {
	var found redact.Found
	found.Pairs(s.Env)
	found.Pairs(s.Headers)
	found.Secret(s.OAuth.ClientSecret)
	found.Args(s.Args)
	found.Within(s.URL)
	return found
}

// hide makes a server's secrets known, before it is launched with them. With nothing but an id, it gives them up.
func (f *Fleet) hide(s mcpl.Server) { f.opts.Store.Secrets.Put("server "+s.ID, SecretsOf(s)) }
