package mcpl

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/mcpl/internal/oauth"
	"github.com/ganglion-rt/ganglion/mcpl/internal/sdk"
)

// loginPoll is how often a host looks for a login or a logout, which another process makes.
const loginPoll = time.Second

// ErrLoginNeeded says that a server turned a request away, and will until [Login] has succeeded.
var ErrLoginNeeded = oauth.ErrNeeded

// OAuth describes the client with which [Login] logs in. The zero value registers one, and asks for the scopes that
// the server names.
type OAuth struct {
	ClientID, ClientSecret string   // of a client that is registered already; a public one has no secret
	Scopes                 []string // instead of those that the server names
	RedirectURL            string   // on loopback; empty means http://127.0.0.1:PORT/callback, with a free port
}

func (o OAuth) equal(other OAuth) bool {
	return o.ClientID == other.ClientID && o.ClientSecret == other.ClientSecret && o.RedirectURL == other.RedirectURL &&
		slices.Equal(o.Scopes, other.Scopes)
}

// Login logs in to a server with OAuth, and stores the tokens under dataDir. A runtime or a [Registry] with that
// directory, in this process or another, then connects with them.
//
// It calls prompt once with the address for the user to open, and then waits up to ten minutes for their browser to
// come back. prompt must not block. Where the browser is on another machine, give paste the address at which it ends,
// from any goroutine; after an error it may be called again.
func Login(ctx context.Context, dataDir string, server Server, prompt func(address string, paste func(string) error)) error {
	s, err := newSettings(server)
	if err != nil {
		return err
	}
	if err = s.whyNoLogin(); err == nil {
		err = s.account(dataDir).Login(ctx, s.Headers, prompt)
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if err != nil { // unlike s.redact, this leaves the authorization server's addresses whole
		return fmt.Errorf("log in to %s: %w", s.ID, &redactedError{text: s.secrets.Replace(err.Error()), cause: err})
	}
	return nil
}

// Logout deletes a server's tokens from dataDir, and reports whether there were any. No request carries them afterwards.
func Logout(ctx context.Context, dataDir, server string) (bool, error) {
	return oauth.Account{DataDir: dataDir, Server: server}.Logout(ctx)
}

// whyNoLogin returns nil for a server that OAuth can be used with.
func (s Server) whyNoLogin() error {
	u, err := url.Parse(s.URL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" {
		return errors.New("OAuth needs an http(s) url")
	}
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			return errors.New("its Authorization header is used instead of OAuth; remove that to log in")
		}
	}
	if u.User != nil {
		return errors.New("the user in its url is used instead of OAuth; remove that to log in")
	}
	return nil
}

func (s Server) checkOAuth() error {
	switch o := s.OAuth; {
	case o.equal(OAuth{}):
		return nil
	case o.ClientSecret != "" && o.ClientID == "":
		return errors.New("a client's secret needs its id")
	case o.RedirectURL != "":
		if err := oauth.CheckRedirect(o.RedirectURL); err != nil {
			return fmt.Errorf("the redirect URL: %w", err)
		}
	}
	return s.whyNoLogin()
}

func (s Server) account(dataDir string) oauth.Account {
	o := s.OAuth
	return oauth.Account{DataDir: dataDir, Server: s.ID, URL: s.URL, Client: oauth.Client{
		ID: o.ClientID, Secret: o.ClientSecret, Scopes: o.Scopes, RedirectURL: o.RedirectURL,
	}}
}

// httpLink returns the link to a server on Streamable HTTP. Where a login is possible, the link uses it, and the
// connection ends when it changes, since a session and its side stream belong to whoever opened them.
func (c *conn) httpLink(s *settings) sdk.Link {
	dir := c.entry.registry.options.DataDir
	if dir == "" || s.whyNoLogin() != nil {
		return sdk.HTTP(s.URL, s.Headers, nil)
	}
	account := s.account(dir)
	first, _ := account.Current() // a request that needs it reports a file that cannot be read
	c.workers.Go(func() {
		for backoff.Sleep(c.remote.ctx, loginPoll) == nil {
			if now, err := account.Current(); err == nil && now != first {
				c.remote.end(errAsked)
			}
		}
	})
	return sdk.HTTP(s.URL, s.Headers, func(next http.RoundTripper) sdk.Authorizer {
		return &oauth.Bearer{Account: account, Next: next, Keyed: len(s.Headers) > 0}
	})
}

// awaitLogin waits for a login other than the one that failed. It gives up after the longest backoff, in case the
// server was wrong to refuse.
func (e *entry) awaitLogin(needed *oauth.NeededError) {
	s := e.settings.Load()
	account := s.account(e.registry.options.DataDir)
	for end := time.Now().Add(s.ReconnectMax); time.Now().Before(end) && !e.registry.stopping(); {
		ctx, cancel := context.WithTimeout(e.registry.intake, min(loginPoll, time.Until(end)))
		asked := e.await(ctx, func() bool { return e.closing || e.hurry }) == nil
		cancel()
		if now, err := account.Current(); asked || err == nil && now != needed.Login {
			return
		}
	}
}
