package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/oauthex"
)

// maxWantedScopes bounds the scopes that a server can add to the next login.
const maxWantedScopes = 100

// ErrNeeded is what every [NeededError] is.
var ErrNeeded = errors.New("it needs a login")

// A NeededError says that a server turned a request away, and will until the user logs in.
type NeededError struct {
	Server string
	Login  string // the [Account.Current] that did not serve
	Why    string // empty if there was none
}

var shellWord = regexp.MustCompile(`^\w[\w.-]*$`)

func (e *NeededError) Error() string {
	word := e.Server
	if !shellWord.MatchString(word) {
		word = "-- '" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	text := fmt.Sprintf(`%v: run "ganglion login %s"`, ErrNeeded, word)
	if e.Why != "" {
		text += " (" + e.Why + ")"
	}
	return text
}

func (e *NeededError) Unwrap() error { return ErrNeeded }

// A Bearer sends one connection's requests with the account's token. It reads the file for each, so a logout applies
// at once. Its user sends it only requests for the origin of the account's URL.
type Bearer struct {
	Account Account
	Next    http.RoundTripper
	// Keyed says that the operator has set headers, so that a plain 401 more likely means a wrong key than a login.
	Keyed bool

	mu        sync.Mutex
	closed    bool
	refreshes sync.WaitGroup
}

// RoundTrip refreshes a token that is about to expire, or that the server refuses, and then sends the request once more.
func (b *Bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Header.Get("Authorization") != "" { // the operator's own, from the headers or the URL
		return b.Next.RoundTrip(req)
	}
	r, unreadable := b.Account.read() // that matters only to a server that turns out to need a login
	due := r.RefreshToken != "" && !r.RefreshAt.IsZero() && time.Now().After(r.RefreshAt)
	if due {
		if fresh, err := b.refresh(req.Context(), r); err == nil {
			r = fresh
		} else if time.Now().After(r.Expiry) {
			return nil, err
		}
	}
	resp, err := b.send(req, r.AccessToken)
	if err == nil && resp.StatusCode == http.StatusUnauthorized && r.RefreshToken != "" && !due {
		_ = resp.Body.Close()
		if r, err = b.refresh(req.Context(), r); err == nil {
			resp, err = b.send(req, r.AccessToken)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := b.refusal(req.Context(), resp, r); err != nil {
		_ = resp.Body.Close()
		return nil, cmp.Or(unreadable, err)
	}
	return resp, nil
}

func (b *Bearer) send(req *http.Request, token string) (resp *http.Response, err error) {
	req = req.Clone(req.Context())
	if req.GetBody != nil {
		if req.Body, err = req.GetBody(); err != nil {
			return nil, err
		}
	}
	if token == "" {
		return b.Next.RoundTrip(req)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	if resp, err = b.Next.RoundTrip(req); err == nil {
		resp.Body, resp.ContentLength = hideToken(resp.Body, token), -1
	}
	return resp, err
}

// refresh lets the caller give up, while the refresh goes on until it is stored.
func (b *Bearer) refresh(ctx context.Context, stale record) (record, error) {
	var fresh record
	done := make(chan error, 1)
	b.mu.Lock()
	if b.closed {
		done <- context.Canceled
	} else {
		b.refreshes.Go(func() {
			var err error
			fresh, err = b.Account.refresh(ctx, stale)
			done <- err
		})
	}
	b.mu.Unlock()
	select {
	case err := <-done:
		if _, refused := errors.AsType[clientError](err); refused {
			err = &NeededError{Server: b.Account.Server, Login: stale.Login, Why: err.Error()}
		}
		return fresh, err
	case <-ctx.Done():
		return record{}, ctx.Err()
	}
}

// Close returns when every refresh that has begun is stored.
func (b *Bearer) Close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.refreshes.Wait()
}

// refusal returns an error for an answer that a login would change.
func (b *Bearer) refusal(ctx context.Context, resp *http.Response, r record) error {
	if resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
		return nil
	}
	params := challenge(resp)
	needed := &NeededError{Server: b.Account.Server, Login: r.Login}
	switch {
	case resp.StatusCode == http.StatusForbidden:
		if params["error"] != "insufficient_scope" || r.Login == "" {
			return nil
		}
		needed.Why = fmt.Sprintf("the server wants the scopes %.200q", params["scope"])
		if len(b.Account.Client.Scopes) > 0 {
			needed.Why += "; add them to oauth.scopes first"
		} else if err := b.Account.want(ctx, r.Login, strings.Fields(params["scope"])); err != nil {
			return errors.Join(needed, err)
		}
	case r.Login != "":
		needed.Why = "the last one has expired or was revoked"
	case b.Keyed && params["resource_metadata"] == "", params == nil && resp.Header.Get("WWW-Authenticate") != "":
		return nil // it asks for a key, or for another scheme
	}
	return needed
}

// challenge returns the parameters of an answer's Bearer challenge, or nil if it has none.
func challenge(resp *http.Response) map[string]string {
	challenges, _ := oauthex.ParseWWWAuthenticate(resp.Header.Values("WWW-Authenticate")) // a malformed one counts as none
	for _, c := range challenges {
		if c.Scheme == "bearer" && c.Params == nil {
			return map[string]string{}
		} else if c.Scheme == "bearer" {
			return c.Params
		}
	}
	return nil
}

// want notes scopes for the next login to ask for.
func (a Account) want(ctx context.Context, login string, scopes []string) error {
	return a.locked(ctx, func() error {
		r, err := a.read()
		wanted := union(r.Scopes, r.WantedScopes, scopes)
		if err != nil || r.Login != login || len(wanted) > maxWantedScopes || slices.Equal(wanted, r.WantedScopes) {
			return err
		}
		r.WantedScopes = wanted
		return a.replace(func() (record, error) { return r, nil })
	})
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}
