package mcpl_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
)

type loginRig struct {
	*testing.T
	service *oauthService
	dir     string
	server  mcpl.Server
}

func newLoginRig(t *testing.T) *loginRig {
	t.Parallel()
	service := newOAuthService()
	t.Cleanup(service.Close)
	return &loginRig{T: t, service: service, dir: t.TempDir(), server: mcpl.Server{ID: "tickets", URL: service.URL + "/mcp"}}
}

func (r *loginRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// browse opens an address, and returns where it redirects to if it is not to follow.
func (r *loginRig) browse(address string, follow bool) string {
	client := &http.Client{}
	if !follow {
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	}
	resp, err := client.Get(address)
	r.must(err)
	defer resp.Body.Close()
	return resp.Header.Get("Location")
}

func (r *loginRig) login() {
	r.Helper()
	r.must(mcpl.Login(r.Context(), r.dir, r.server, func(address string, _ func(string) error) { r.browse(address, true) }))
}

func (r *loginRig) launch() *mcpl.Registry {
	registry := mcpl.NewRegistry(mcpl.Handler{}, mcpl.Options{DataDir: r.dir})
	r.Cleanup(func() { _ = registry.Close(context.Background()) })
	r.must(registry.Launch(r.server))
	return registry
}

func (r *loginRig) await(registry *mcpl.Registry, state mcpl.State, attempts int) mcpl.Status {
	r.Helper()
	poll := time.NewTicker(5 * time.Millisecond)
	defer poll.Stop()
	for end := time.Now().Add(20 * time.Second); ; <-poll.C {
		st := registry.Status()[0]
		if st.State == state && st.Attempts >= attempts && (state != mcpl.StateConnected || len(st.Tools) > 0) {
			return st
		} else if time.Now().After(end) {
			r.Fatalf("not %s: %+v", state, st)
		}
	}
}

func (r *loginRig) connected() *mcpl.Registry {
	r.Helper()
	registry := r.launch()
	r.await(registry, mcpl.StateConnected, 1)
	return registry
}

func (r *loginRig) call(registry *mcpl.Registry, tool string) error {
	_, err := registry.CallTool(r.Context(), r.server.ID, mcpl.ToolCall{Name: tool})
	return err
}

func (r *loginRig) stored() string {
	data, err := os.ReadFile(filepath.Join(r.dir, "logins", "tickets.json"))
	r.must(err)
	return string(data)
}

func (r *loginRig) expire() { r.service.With(func(s *oauthState) { s.Access = "" }) }

func TestLoginAndLogoutReachARunningRegistry(t *testing.T) {
	r := newLoginRig(t)
	registry := r.launch()
	if st := r.await(registry, mcpl.StateNeedsLogin, 1); !strings.Contains(st.LastError, `"ganglion login tickets"`) {
		t.Errorf("no command in %q", st.LastError)
	}
	r.login()
	if st := r.await(registry, mcpl.StateConnected, 2); st.Attempts != 2 || st.LastError != "" {
		t.Errorf("%+v", st)
	}
	info, err := os.Stat(filepath.Join(r.dir, "logins", "tickets.json"))
	if r.must(err); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file's mode is %s", info.Mode())
	}
	result, err := registry.CallTool(t.Context(), "tickets", mcpl.ToolCall{Name: "echo"})
	if r.must(err); result.Content[0].Text != "Bearer [redacted]" {
		t.Errorf("a server that quotes its request shows %q", result.Content[0].Text)
	}

	if had, err := mcpl.Logout(t.Context(), r.dir, "tickets"); !had || err != nil {
		t.Fatal(had, err)
	}
	r.service.With(func(s *oauthState) { s.Seen = nil })
	r.await(registry, mcpl.StateNeedsLogin, 2)
	if seen := r.service.With(nil).Seen; strings.Join(seen, "") != "" {
		t.Errorf("after the logout the server saw %q", seen)
	}
}

func TestLoginIsRefreshedOnceForManyCallersAndRegistries(t *testing.T) {
	r := newLoginRig(t)
	r.login()
	registries := []*mcpl.Registry{r.connected(), r.connected()}
	for round := 1; round <= 3; round++ {
		r.expire()
		var calls sync.WaitGroup
		for i := range 8 {
			calls.Go(func() {
				if err := r.call(registries[i%2], "echo"); err != nil {
					t.Error(err)
				}
			})
		}
		calls.Wait()
		if st := r.service.With(nil); st.Refreshes != round || !strings.Contains(r.stored(), st.Refresh) {
			t.Fatalf("round %d: %d refreshes, and the file has %s", round, st.Refreshes, r.stored())
		}
	}
}

func TestLoginIsRefreshedBeforeAnExpiredTokenIsSent(t *testing.T) {
	r := newLoginRig(t)
	r.service.With(func(s *oauthState) { s.Life = -1 })
	r.login()
	old := r.service.With(func(s *oauthState) { s.Life = 3600 }).Access
	r.connected()
	if st := r.service.With(nil); st.Refreshes != 1 || slices.Contains(st.Seen, "Bearer "+old) {
		t.Errorf("%+v", st)
	}
}

func TestLoginKeepsATokenThatIsRotatedWhileTheRegistryCloses(t *testing.T) {
	r := newLoginRig(t)
	r.login()
	registry := r.connected()
	began, proceed, failed := make(chan struct{}), make(chan struct{}), make(chan error)
	r.service.With(func(s *oauthState) { s.Access, s.OnRefresh = "", func() { close(began); <-proceed } })
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, err := registry.CallTool(ctx, "tickets", mcpl.ToolCall{Name: "echo"})
		failed <- err
	}()
	<-began
	cancel()
	if err := <-failed; err == nil {
		t.Error("the cancelled call succeeded")
	}
	go close(proceed)
	r.must(registry.Close(t.Context()))
	if st := r.service.With(nil); st.Refreshes != 1 || !strings.Contains(r.stored(), st.Refresh) {
		t.Errorf("%d refreshes, and the file has %s", st.Refreshes, r.stored())
	}
}

func TestLoginOutlastsAnOutageButNotARevocation(t *testing.T) {
	r := newLoginRig(t)
	r.login()
	registry := r.connected()
	st := r.service.With(func(s *oauthState) { s.Access, s.Outage = "", true })
	if err := r.call(registry, "echo"); err == nil || errors.Is(err, mcpl.ErrLoginNeeded) || strings.Contains(err.Error(), st.Refresh) {
		t.Errorf("in an outage: %v", err)
	}
	r.service.With(func(s *oauthState) { s.Outage = false })
	r.await(registry, mcpl.StateConnected, 1)
	if err := r.call(registry, "echo"); err != nil && !errors.Is(err, mcpl.ErrDown) { // the ping may have ended the connection
		t.Errorf("after the outage: %v", err)
	}
	registry = r.connected()
	r.service.With(func(s *oauthState) { s.Access, s.Refresh = "", "" })
	if err := r.call(registry, "echo"); !errors.Is(err, mcpl.ErrLoginNeeded) {
		t.Errorf("after a revocation: %v", err)
	}
	r.await(registry, mcpl.StateNeedsLogin, 1)
}

func TestLoginIsNeededWhereOnlyTheHandshakeIsOpen(t *testing.T) {
	r := newLoginRig(t)
	r.service.With(func(s *oauthState) { s.OpenHandshake = true })
	registry := r.launch()
	r.await(registry, mcpl.StateNeedsLogin, 1)
	r.login()
	r.await(registry, mcpl.StateConnected, 2)
}

func TestLoginThatCannotBeReadStopsOnlyWhatNeedsIt(t *testing.T) {
	r := newLoginRig(t)
	r.must(os.MkdirAll(filepath.Join(r.dir, "logins", "tickets.json"), 0o700))
	r.service.With(func(s *oauthState) { s.OpenHandshake = true })
	registry := mcpl.NewRegistry(mcpl.Handler{}, mcpl.Options{DataDir: r.dir})
	defer registry.Close(t.Context())
	r.must(registry.Connect(t.Context(), r.server))
	if warnings := strings.Join(registry.Status()[0].Warnings, "\n"); !strings.Contains(warnings, "cannot read the login") {
		t.Errorf("warnings: %q", warnings)
	}
}

func TestLoginIsNotSentToAChangedURL(t *testing.T) {
	r := newLoginRig(t)
	r.login()
	r.server.URL += "/other"
	r.await(r.launch(), mcpl.StateNeedsLogin, 1)
	if seen := r.service.With(nil).Seen; strings.Join(seen, "") != "" {
		t.Errorf("the server saw %q", seen)
	}
}

func TestLoginYieldsToAnAuthorizationHeader(t *testing.T) {
	r := newLoginRig(t)
	r.login()
	r.server.Headers = map[string]string{"authorization": "Bearer my-own-token"}
	r.await(r.launch(), mcpl.StateRetrying, 1)
	r.service.With(func(s *oauthState) { s.Access = "my-own-token" })
	r.must(r.call(r.connected(), "echo"))
	if err := mcpl.Login(t.Context(), r.dir, r.server, nil); err == nil || !strings.Contains(err.Error(), "Authorization header") {
		t.Error(err)
	}
}

func TestLoginAsksForTheScopesThatACallLacked(t *testing.T) {
	r := newLoginRig(t)
	r.login()
	registry := r.connected()
	if err := r.call(registry, "write"); !errors.Is(err, mcpl.ErrLoginNeeded) {
		t.Fatal(err)
	}
	r.must(r.call(registry, "echo"))
	r.login()
	r.must(r.call(r.connected(), "write"))
	if scopes := r.service.With(nil).Scopes; !slices.Contains(scopes, "read") {
		t.Errorf("the first scope is lost from %q", scopes)
	}
}

func TestLoginByPasteWithAConfiguredClient(t *testing.T) {
	r := newLoginRig(t)
	r.service.With(func(s *oauthState) { s.Secret = "client-s3cret" })
	r.server.URL += "?key=url-s3cret"
	r.server.OAuth = mcpl.OAuth{ClientID: "known", ClientSecret: "client-s3cret", Scopes: []string{"write"}}
	r.must(mcpl.Login(t.Context(), r.dir, r.server, func(address string, paste func(string) error) {
		ended := r.browse(address, false)
		for _, wrong := range []string{"yes", address, ended[:len(ended)-1]} {
			if paste(wrong) == nil {
				t.Errorf("%q was taken", wrong)
			}
		}
		r.must(paste(fmt.Sprintf(" %q\r", ended)))
	}))
	r.expire()
	r.must(r.call(r.connected(), "write"))
	if scopes := r.service.With(nil).Scopes; slices.Contains(scopes, "read") || strings.Contains(r.stored(), "s3cret") {
		t.Errorf("scopes %q, file %s", scopes, r.stored())
	}
}

func TestLoginThatIsDeniedOrAbandonedLeavesTheLastOne(t *testing.T) {
	r := newLoginRig(t)
	r.login()
	before := r.stored()
	err := mcpl.Login(t.Context(), r.dir, r.server, func(address string, paste func(string) error) {
		r.must(paste(r.browse(address, false) + "&error=access_denied"))
	})
	if err == nil || !strings.Contains(err.Error(), "access_denied") {
		t.Error(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := mcpl.Login(ctx, r.dir, r.server, func(string, func(string) error) { cancel() }); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if r.stored() != before {
		t.Error("the file has changed")
	}
}

func TestLoginSettingsThatCannotWorkAreRefused(t *testing.T) {
	const url = "https://localhost/mcp"
	for want, server := range map[string]mcpl.Server{
		"needs its id":         {URL: url, OAuth: mcpl.OAuth{ClientSecret: "s"}},
		"on this machine":      {URL: url, OAuth: mcpl.OAuth{RedirectURL: "http://0.0.0.0:80/"}},
		"needs an http(s) url": {Command: "c", OAuth: mcpl.OAuth{ClientID: "c"}},
		"Authorization header": {URL: url, Headers: map[string]string{"Authorization": "x"}, OAuth: mcpl.OAuth{ClientID: "c"}},
	} {
		server.ID = "s"
		if err := server.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
