package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
)

// patience is how long a login waits for the user.
const patience = 10 * time.Minute

// A redirect is the loopback address to which the authorization server sends the user's browser back.
type redirect struct {
	url      *url.URL
	listener net.Listener
}

// CheckRedirect says what is wrong with a configured redirect URL.
func CheckRedirect(raw string) error {
	if u, err := url.Parse(raw); err != nil || u.Scheme != "http" || !loopback(u.Hostname()) || u.Port() == "" {
		return errors.New("it must be on this machine and have a port, as in http://127.0.0.1:8765/callback")
	}
	return nil
}

func listen(configured string) (*redirect, error) {
	u, err := url.Parse(cmp.Or(configured, "http://127.0.0.1:0/callback"))
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", u.Host)
	if err != nil {
		return nil, fmt.Errorf("cannot listen for the browser's return: %w", err)
	}
	if u.Port() == "0" {
		u.Host = listener.Addr().String()
	}
	return &redirect{url: u, listener: listener}, nil
}

func (r *redirect) close() { _ = r.listener.Close() }

// await returns the first answer that has this login's state, from the browser or from a paste. Others change nothing.
func (r *redirect) await(ctx context.Context, state, address string, prompt Prompt) (*auth.AuthorizationResult, error) {
	answers := make(chan url.Values, 1)
	take := func(query url.Values) error {
		switch {
		case query.Get("code") == "" && query.Get("error") == "":
			return fmt.Errorf("that address has no code; the right one begins with %s?", r.url)
		case query.Get("state") != state:
			return errors.New("that address is cut short, or is from another login")
		}
		select {
		case answers <- query:
		default:
		}
		return nil
	}
	server := &http.Server{ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second, MaxHeaderBytes: 64 << 10}
	server.Handler = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if err := take(req.URL.Query()); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "Ganglion has the answer. Close this page, and go back to where you started the login.")
	})
	go server.Serve(r.listener) //nolint:errcheck // it ends only with the server
	defer func() {
		brief, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		_ = server.Shutdown(brief) // so that the browser gets its page
		_ = server.Close()
	}()
	prompt(address, func(pasted string) error {
		_, query, _ := strings.Cut(strings.Trim(pasted, " \t\r\n\"'<>"), "?")
		query, _, _ = strings.Cut(query, "#")
		values, _ := url.ParseQuery(query) // take names what is missing
		return take(values)
	})
	select {
	case query := <-answers:
		if code := query.Get("error"); code != "" {
			return nil, fmt.Errorf("the authorization server refused: %.300q", strings.TrimSpace(code+" "+query.Get("error_description")))
		}
		return &auth.AuthorizationResult{Code: query.Get("code"), State: state, Iss: query.Get("iss")}, nil
	case <-time.After(patience):
		return nil, fmt.Errorf("no answer came within %s", patience)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
