package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/ganglion-rt/ganglion/internal/redact"
)

// refresh replaces the access token of stale, unless someone else has done so, and returns what the file then holds.
// ctx bounds only the wait for the lock: a request that has left may rotate the refresh token, so its answer is stored.
func (a Account) refresh(ctx context.Context, stale record) (r record, err error) {
	err = a.locked(ctx, func() error {
		if r, err = a.read(); err != nil || r.RefreshToken == "" ||
			r.AccessToken != stale.AccessToken || !r.RefreshAt.Equal(stale.RefreshAt) {
			return err
		}
		return a.replace(func() (record, error) {
			token, err := a.exchange(context.WithoutCancel(ctx), r)
			if err == nil {
				r.setToken(token)
			} else if revoked(err) {
				r.setToken(&oauth2.Token{})
				err = nil
			}
			return r, withoutSecrets(err, r.RefreshToken, r.AccessToken, r.ClientSecret, a.Client.Secret)
		})
	})
	if err != nil {
		return record{}, fmt.Errorf("cannot refresh the login: %w", err)
	}
	return r, nil
}

// exchange uses clientcredentials for its free parameters: oauth2's own refresh cannot name the resource, as MCP requires.
func (a Account) exchange(ctx context.Context, r record) (*oauth2.Token, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	pool := http.DefaultTransport
	if base, ok := pool.(*http.Transport); ok {
		own := base.Clone()
		own.DisableKeepAlives, pool = true, own // on a reused connection that the server has closed, a POST fails
	}
	client := &http.Client{Transport: pool, CheckRedirect: noRedirects}
	config := clientcredentials.Config{
		ClientID: r.ClientID, ClientSecret: cmp.Or(r.ClientSecret, a.Client.Secret), TokenURL: r.TokenURL, AuthStyle: r.AuthStyle,
		EndpointParams: url.Values{"grant_type": {"refresh_token"}, "refresh_token": {r.RefreshToken}, "resource": {r.Resource}},
	}
	return config.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
}

func noRedirects(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }

// revoked reports whether the authorization server will never take the refresh token again.
func revoked(err error) bool {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	return ok && refusal.ErrorCode == "invalid_grant"
}

// A clientError is a refusal of a refresh that waiting is unlikely to mend, as when the client has been deleted.
type clientError struct{ error }

// withoutSecrets keeps only the text of an error, in which an authorization server may quote what it was sent.
func withoutSecrets(err error, secrets ...string) error {
	if err == nil {
		return nil
	}
	text := redact.NewFilter(secrets, 1).Text(err.Error())
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	if !ok {
		return errors.New(text)
	}
	status := refusal.Response.StatusCode
	if refusal.ErrorCode == "" { // the text would have the whole body
		text = fmt.Sprintf("the authorization server answered HTTP %d", status)
	}
	if status == http.StatusBadRequest || status == http.StatusUnauthorized {
		return clientError{errors.New(text)}
	}
	return errors.New(text)
}
