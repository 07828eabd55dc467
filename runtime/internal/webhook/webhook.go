// Package webhook takes other systems' HTTP requests, and makes text of them. It stores nothing itself.
package webhook

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
)

const (
	maxBody = 1 << 20
	maxKey  = 256
	// readTime is how long a body may take to come, and storeTime how long it may wait for room in the store.
	readTime  = 10 * time.Second
	storeTime = 5 * time.Second
)

// A Hook is a webhook that has been checked.
type Hook struct {
	Token, GitHubSecret string
	Shape               Shape
}

// A Delivery is a request that has been accepted.
type Delivery struct {
	Hook     string
	ID, Key  string // Key is the sender's own id for it, if it gave one
	Text     string
	Filtered bool // the template made nothing of it, and Text is the body
}

// A Handler serves POST /NAME.
type Handler struct {
	Find func(name string) (Hook, bool)
	// Store returns once a delivery is on disk. One whose ID is there has no effect.
	Store func(context.Context, Delivery) error
}

// A refusal is an answer other than 202.
type refusal struct {
	status int
	why    string
}

var tooLarge = &refusal{http.StatusRequestEntityTooLarge, "the body is larger than 1 MiB"}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The deadline also bounds the reading of a refused request's rest. A writer that has none is not a connection's.
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(readTime))
	d, no := h.read(w, r)
	if no == nil {
		ctx, cancel := context.WithTimeout(r.Context(), storeTime)
		defer cancel()
		if h.Store(ctx, d) != nil {
			w.Header().Set("Retry-After", "5")
			no = &refusal{http.StatusServiceUnavailable, "the host cannot store this now; send it again"}
		}
	}
	status, answer := http.StatusAccepted, map[string]string{"id": d.ID}
	if no != nil {
		w.Header().Set("Connection", "close")
		status, answer = no.status, map[string]string{"error": no.why}
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // the sender has gone
}

func (h Handler) read(w http.ResponseWriter, r *http.Request) (d Delivery, no *refusal) {
	d.Hook, d.Key = strings.Trim(r.URL.Path, "/"), cmp.Or(r.Header.Get("Idempotency-Key"), r.Header.Get("X-GitHub-Delivery"))
	hook, found := h.Find(d.Hook)
	signature := r.Header.Get("X-Hub-Signature-256")
	bears, signs := hook.bears(r.Header.Get("Authorization")), hook.GitHubSecret != "" && signature != ""
	unauthorised := &refusal{http.StatusUnauthorized, "a wrong secret, or none"}
	switch {
	case !found:
		return d, &refusal{http.StatusNotFound, "there is no such webhook"}
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		return d, &refusal{http.StatusMethodNotAllowed, "a webhook takes POST"}
	case !bears && !signs:
		return d, unauthorised
	case r.ContentLength > maxBody:
		return d, tooLarge
	case len(d.Key) > maxKey:
		return d, &refusal{http.StatusBadRequest, fmt.Sprintf("the idempotency key has more than %d bytes", maxKey)}
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return d, tooLarge
	} else if err != nil {
		return d, &refusal{http.StatusRequestTimeout, fmt.Sprintf("the body did not come whole within %v", readTime)}
	}
	if !bears && !hook.signed(body, signature) {
		return d, unauthorised
	}
	if d.Text, d.Filtered, err = hook.Shape.text(body, r.Header.Get("Content-Type")); err != nil {
		return d, &refusal{http.StatusUnprocessableEntity, err.Error()}
	}
	d.ID = "webhook/" + d.Hook + "/" + cmp.Or(d.Key, rand.Text())
	return d, nil
}

func (h Hook) bears(authorization string) bool {
	scheme, token, _ := strings.Cut(authorization, " ")
	given, wanted := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(h.Token))
	return h.Token != "" && strings.EqualFold(scheme, "Bearer") && hmac.Equal(given[:], wanted[:])
}

func (h Hook) signed(body []byte, signature string) bool {
	mac := hmac.New(sha256.New, []byte(h.GitHubSecret))
	mac.Write(body)
	return hmac.Equal([]byte(strings.ToLower(signature)), []byte("sha256="+hex.EncodeToString(mac.Sum(nil))))
}
