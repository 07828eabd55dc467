// Package oauth logs in to MCP servers, and keeps the tokens.
//
// An [Account] is one server's file of tokens, which a host and the CLI share under a lock. [Account.Login] fills it
// through the SDK's authorization code flow, and a [Bearer] puts its token on a connection's requests and refreshes it.
package oauth

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"
)

const (
	// requestTimeout bounds each request to an authorization server.
	requestTimeout = 30 * time.Second
	// lockTimeout outlasts a refresh by another process.
	lockTimeout = requestTimeout + 10*time.Second
	// reserved is the disk space that is taken before a refresh, so that a full disk cannot lose the rotated token.
	reserved = 64 << 10
)

// A Client is what an operator says of the OAuth client. The zero value registers one at each login.
type Client struct {
	ID, Secret  string
	Scopes      []string
	RedirectURL string
}

// An Account is the login to one server, whether or not there is one yet.
type Account struct {
	DataDir string
	Server  string // its id
	URL     string
	Client  Client
}

// A record is the content of an account's file. The zero record is no login.
type record struct {
	Login     string `json:"login"`      // random; a refresh keeps it, and a new login changes it
	URLDigest string `json:"url_sha256"` // a digest, since a URL may hold a key

	ClientID     string           `json:"client_id"`
	ClientSecret string           `json:"client_secret,omitempty"` // a configured one is not stored
	Configured   bool             `json:"configured_client,omitempty"`
	TokenURL     string           `json:"token_url"`
	AuthStyle    oauth2.AuthStyle `json:"auth_style"`
	Resource     string           `json:"resource"`
	Scopes       []string         `json:"scopes,omitempty"`
	WantedScopes []string         `json:"wanted_scopes,omitempty"` // the server has asked for these since

	AccessToken  string    `json:"access_token,omitempty"`
	RefreshToken string    `json:"refresh_token,omitempty"`
	RefreshAt    time.Time `json:"refresh_at,omitzero"`
	Expiry       time.Time `json:"expiry,omitzero"`
}

// setToken plans the refresh for a minute before the token expires, or half-way through a shorter life.
func (r *record) setToken(t *oauth2.Token) {
	r.AccessToken, r.RefreshToken, r.Expiry, r.RefreshAt = t.AccessToken, t.RefreshToken, t.Expiry, time.Time{}
	if !t.Expiry.IsZero() {
		r.RefreshAt = t.Expiry.Add(-min(time.Minute, time.Until(t.Expiry)/2))
	}
}

func (a Account) path() string {
	return filepath.Join(a.DataDir, "logins", url.QueryEscape(a.Server)+".json")
}

func (a Account) urlDigest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(a.URL))) }

// read returns no login for a file that is damaged, or was made for another URL or client: a new login replaces it.
func (a Account) read() (record, error) {
	data, err := os.ReadFile(a.path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record{}, fmt.Errorf("cannot read the login: %w", err)
	}
	var r record
	if json.Unmarshal(data, &r) != nil || r.URLDigest != a.urlDigest() ||
		r.Configured != (a.Client.ID != "") || r.Configured && r.ClientID != a.Client.ID {
		return record{}, nil //nolint:nilerr // see above
	}
	return r, nil
}

// Current returns a value that changes with each login, and is empty while there is none.
func (a Account) Current() (string, error) {
	r, err := a.read()
	return r.Login, err
}

// locked runs work while no other goroutine or process changes the file.
func (a Account) locked(ctx context.Context, work func() error) error {
	if err := os.MkdirAll(filepath.Dir(a.path()), 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockTimeout)
	defer cancel()
	lock := flock.New(a.path()+".lock", flock.SetPermissions(0o600))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	return work()
}

// replace writes the record that next returns, atomically. It calls next only once there is room on the disk. The
// caller holds the lock.
func (a Account) replace(next func() (record, error)) error {
	file, err := os.OpenFile(a.path()+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if _, err := file.Write(bytes.Repeat([]byte(" "), reserved)); err != nil {
		return err
	}
	r, err := next()
	if err != nil {
		return err
	}
	data, err := json.Marshal(r) //nolint:gosec // this file is where the tokens are kept
	if err != nil {
		return err
	}
	if _, err := file.WriteAt(data, 0); err != nil {
		return err
	}
	if err := errors.Join(file.Truncate(int64(len(data))), file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := os.Rename(file.Name(), a.path()); err != nil {
		return err
	}
	if dir, err := os.Open(filepath.Dir(a.path())); err == nil {
		_ = dir.Sync() // Windows cannot sync a folder
		_ = dir.Close()
	}
	return nil
}

// Logout deletes the tokens, whichever URL they were for, and reports whether there were any.
func (a Account) Logout(ctx context.Context) (bool, error) {
	if _, err := os.Stat(a.path()); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	err := a.locked(ctx, func() error { return errors.Join(os.RemoveAll(a.path()+".new"), os.RemoveAll(a.path())) })
	return err == nil, err
}
