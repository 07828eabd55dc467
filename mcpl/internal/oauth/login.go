package oauth

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"
)

// A Prompt shows the user the address to open. They may paste the one at which their browser ends.
type Prompt = func(address string, paste func(redirected string) error)

// Login has the user authorize the host, and stores the tokens. If it fails, the last login stands.
func (a Account) Login(ctx context.Context, headers map[string]string, prompt Prompt) error {
	if u, err := url.Parse(a.URL); err != nil || u.Scheme != "https" && !loopback(u.Hostname()) {
		return errors.New("its url must begin with https://, or the token would cross the network in the clear")
	}
	var last record
	if err := a.locked(ctx, func() (err error) { last, err = a.read(); return err }); err != nil {
		return err
	}
	client := &http.Client{Timeout: requestTimeout}
	req, resp, err := a.probe(ctx, client, headers)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	redirect, err := listen(a.Client.RedirectURL)
	if err != nil {
		return err
	}
	defer redirect.close()

	r := record{Login: rand.Text(), URLDigest: a.urlDigest(), Configured: a.Client.ID != ""}
	config := &auth.AuthorizationCodeHandlerConfig{
		RedirectURL: redirect.url.String(), Client: client, RequestRefreshToken: true,
		AcceptUnadvertisedIss: true, // it must still be the right issuer
		ScopeFilter: func(discovered []string) []string {
			if len(a.Client.Scopes) > 0 {
				return union(a.Client.Scopes)
			}
			return union(discovered, last.WantedScopes)
		},
		AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
			u, err := url.Parse(args.URL)
			if err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" ||
				strings.ContainsFunc(args.URL, func(c rune) bool { return c <= ' ' || c > '~' }) {
				return nil, errors.New("the authorization server's address is not a plain web address")
			}
			r.Resource = u.Query().Get("resource")
			return redirect.await(ctx, u.Query().Get("state"), args.URL, prompt)
		},
		NewTokenSource: func(_ context.Context, c *oauth2.Config, token *oauth2.Token) (oauth2.TokenSource, error) {
			r.ClientID, r.TokenURL, r.AuthStyle, r.Scopes = c.ClientID, c.Endpoint.TokenURL, c.Endpoint.AuthStyle, c.Scopes
			if !r.Configured {
				r.ClientSecret = c.ClientSecret
			}
			r.setToken(token)
			return oauth2.StaticTokenSource(token), nil
		},
	}
	a.Client.describe(config)
	handler, err := auth.NewAuthorizationCodeHandler(config)
	if err != nil {
		return err
	}
	// A server may let strangers in and still have a login, so the flow starts whatever it has answered.
	refusal := &http.Response{StatusCode: http.StatusUnauthorized, Header: resp.Header, Body: http.NoBody}
	if err := handler.Authorize(ctx, req, refusal); err != nil {
		return a.advise(withoutSecrets(err, a.Client.Secret), resp.StatusCode, r.Resource != "")
	}
	return a.locked(context.WithoutCancel(ctx), func() error { return a.replace(func() (record, error) { return r, nil }) })
}

// describe names the client, or asks for one to be registered.
func (c Client) describe(config *auth.AuthorizationCodeHandlerConfig) {
	if c.ID == "" {
		config.DynamicClientRegistrationConfig = &auth.DynamicClientRegistrationConfig{Metadata: &oauthex.ClientRegistrationMetadata{
			ClientName: "Ganglion", RedirectURIs: []string{config.RedirectURL}, TokenEndpointAuthMethod: "none",
			GrantTypes: []string{"authorization_code", "refresh_token"}, ResponseTypes: []string{"code"},
		}}
		return
	}
	config.PreregisteredClient = &oauthex.ClientCredentials{ClientID: c.ID}
	if c.Secret != "" {
		config.PreregisteredClient.ClientSecretAuth = &oauthex.ClientSecretAuth{ClientSecret: c.Secret}
	}
}

// advise adds the likely cause to a failure that came before the user was asked.
func (a Account) advise(err error, status int, asked bool) error {
	switch {
	case asked:
		return err
	case status != http.StatusUnauthorized:
		return fmt.Errorf("the server answered HTTP %d and asked for no login, and none could be started: %w", status, err)
	case a.Client.ID == "":
		return fmt.Errorf("%w; if the service has you register a client yourself, set oauth.client_id", err)
	}
	return err
}

// probe gets the server's challenge, with a request that opens no session. The URL of the request that it returns is
// the resource to log in to.
func (a Account) probe(ctx context.Context, client *http.Client, headers map[string]string) (*http.Request, *http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.URL, strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`))
	if err != nil {
		return nil, nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Accept", "application/json, text/event-stream")
	for name, value := range headers {
		req.Header.Set(name, value)
	}
	resp, err := (&http.Client{Timeout: requestTimeout, CheckRedirect: noRedirects}).Do(req)
	if err != nil {
		return nil, nil, err
	}
	// A query may hold a key, so the authorization server is told of it only if the server names itself with it.
	req = req.Clone(ctx)
	req.URL.Fragment = ""
	if req.URL.RawQuery != "" {
		if _, err := oauthex.GetProtectedResourceMetadata(ctx, challenge(resp)["resource_metadata"], req.URL.String(), client); err != nil {
			req.URL.RawQuery = ""
		}
	}
	return req, resp, nil
}

func loopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && addr.IsLoopback()
}
