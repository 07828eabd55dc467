package config_test

import (
	"slices"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl"
)

func TestAServersOAuthClientIsReadAndItsSecretGuarded(t *testing.T) {
	c := newFolder(t).load(least + `
[servers.crm]
url = "https://crm.example.com/mcp"
oauth = { client_id = "me ", client_secret = "hush-hush-1", scopes = ["read"], redirect_url = "http://localhost:8765/back" }
`).Runtime
	equal(t, c.Servers[0].OAuth, mcpl.OAuth{
		ClientID: "me", ClientSecret: "hush-hush-1", Scopes: []string{"read"}, RedirectURL: "http://localhost:8765/back",
	})
	equal(t, slices.Contains(c.Secrets, "hush-hush-1"), true)
}
