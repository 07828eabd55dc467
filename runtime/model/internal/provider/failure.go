package provider

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/model"
)

// ErrCut is a stream that ended without saying that the answer was whole.
var ErrCut = errors.New("the answer's stream ended before it was complete")

// A Rejection is a failure that the provider stated, by an HTTP status or inside a stream.
type Rejection struct {
	Status     int
	Body       []byte
	RetryAfter time.Duration
}

func (r *Rejection) Error() string {
	message := strings.Join(strings.Fields(errorMessage(r.Body)), " ")
	if message == "" {
		message = http.StatusText(r.Status)
	}
	return fmt.Sprintf("HTTP %d: %s", r.Status, message)
}

// Mentions reports whether the provider's words hold one of words, which are in lower case.
func (r *Rejection) Mentions(words ...string) bool {
	body := strings.ToLower(string(r.Body))
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(body, word) })
}

// blames reports whether the request itself was at fault, for a cause that one of words names. Servers that lack a
// feature say so with 404 or 500 as well as with 400.
func (r *Rejection) blames(words ...string) bool {
	statuses := []int{http.StatusBadRequest, http.StatusNotFound, http.StatusUnsupportedMediaType,
		http.StatusUnprocessableEntity, http.StatusInternalServerError}
	return slices.Contains(statuses, r.Status) && r.Mentions(words...)
}

// Providers answer 400 for bad input, for a long history and for a bad account alike. Only their words tell which.
var (
	tooLong = anyOf(`(prompt|input|request) (is )?too (long|large)`, `context[ _](length|window|size|limit)`,
		`maximum (model|prompt) length`, `too many (input )?tokens`, `exceeds the maximum number of tokens`,
		`reduce the length`, `string_above_max_length`)
	unpaid = anyOf(`credit balance`, `insufficient[ _](quota|credit|balance|funds)`, `billing_(error|hard|not)`,
		`spend[ _]limit`, `usage limits`, `organization.{0,20}(disabled|on[ _]hold)`)
	misconfigured = anyOf(`api[ _-]key`, `billing`, `model_not_found`, `(invalid|unknown|unsupported|no such) model`,
		`not a valid model`, `model.{0,80}(not found|not exist|not supported|decommissioned|deprecated|not support)`,
		`(unsupported|unknown|unrecognized)[ _](parameter|request argument|value)`, `max_(completion_)?tokens`,
		`budget_tokens`, `reasoning_effort`, `thinking\.type`, `\btools(: |' ?: )`, `tool.choice`)
	badTools  = anyOf(`\btools(\.\d|\[\d)`, `invalid schema for`, `\btools'? ?: .{0,30}(too long|too many|maximum)`)
	moderated = anyOf(`flagged`, `moderation`, `content[ _](policy|filter)`)
)

func anyOf(patterns ...string) func([]byte) bool {
	// Compiled at each failure, which is rare, and not at each start of a program.
	return func(body []byte) bool { return regexp.MustCompile("(?i)" + strings.Join(patterns, "|")).Match(body) }
}

func (r *Rejection) kind() model.Failure {
	switch r.Status {
	case http.StatusRequestEntityTooLarge:
		return model.TooLong
	case http.StatusRequestTimeout, http.StatusConflict, http.StatusTooEarly:
		return model.Transient
	case http.StatusTooManyRequests:
		if unpaid(r.Body) {
			return model.Unavailable
		}
		return model.Transient
	case http.StatusForbidden:
		if moderated(r.Body) {
			return model.Refused
		}
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		switch {
		case badTools(r.Body):
			return model.Refused
		case tooLong(r.Body):
			return model.TooLong
		case !unpaid(r.Body) && !misconfigured(r.Body):
			return model.Refused
		}
	}
	if r.Status >= http.StatusInternalServerError {
		return model.Transient
	}
	return model.Unavailable
}

// Misconfigured marks err as one that only an operator can mend.
func Misconfigured(err error) error { return &model.Error{Kind: model.Unavailable, Err: err} }

const (
	maxMessageBytes = 600
	minSecretBytes  = 6 // a shorter key is a placeholder such as "none", and blanking it would garble the message
)

// failure words err afresh and keeps nothing of the original, which may hold the request and so the key.
func (s *Settings) failure(err error) *model.Error {
	var failure model.Error
	if rejection, ok := errors.AsType[*Rejection](err); ok {
		failure.Kind, failure.RetryAfter, err = rejection.kind(), rejection.RetryAfter, rejection
	} else if known, ok := errors.AsType[*model.Error](err); ok {
		failure.Kind = known.Kind
	} else if transport, ok := errors.AsType[*url.Error](err); ok {
		err = transport.Err // its URL may hold credentials
	}
	message := err.Error()
	blank := func(secret string) {
		if secret = strings.TrimPrefix(secret, "Bearer "); len(secret) >= minSecretBytes {
			message = strings.ReplaceAll(message, secret, "[redacted]")
		}
	}
	blank(s.Key)
	for _, value := range s.Headers {
		blank(value)
	}
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "…"
	}
	failure.Err = fmt.Errorf("%s model %s: %s", s.Provider, s.ID, message)
	return &failure
}
