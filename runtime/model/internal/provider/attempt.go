package provider

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/model"
)

// An API is one way to ask a model.
type API struct {
	// Send makes one HTTP exchange. It reports a failure that the provider stated as a [*Rejection].
	Send func(context.Context, *Exchange) (model.Response, error)
	// Habit returns the habit that a rejection shows, of those that only this API has, or 0.
	Habit func(*Rejection, *Exchange) Habit
	// FileBytes is the room in a request for images and PDFs, after encoding.
	FileBytes int
	// Bound says that a native form is valid only after the very system prompt, tools and messages that it was made after.
	Bound bool
	// Original says that the server is that of the API's maker, and no copy.
	Original bool
}

// An Exchange is a request as it is to be sent. Its MaxTokens and OnText are set.
type Exchange struct {
	model.Request
	History   []Message // in place of Messages
	Habits    Habit
	ThinkLess bool // thinking took the tokens of the last answer
}

// growth is how many times MaxTokens an answer may take, after thinking took all of them.
const growth = 4

var noSuchAPI = []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}

// Attempt asks for one answer, under the timeout. A server that objects to the shape of the request is asked again in
// the shape that it wants, at most once for each habit.
func (s *Settings) Attempt(ctx context.Context, req model.Request, api API) (model.Response, error) {
	bounded, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	limit, streamed := cmp.Or(req.MaxTokens, s.MaxTokens), false
	x := &Exchange{Request: req, Habits: Habit(s.habits.Load()), ThinkLess: req.CutOff && s.thinksOn.Load()}
	x.OnText = func(text string) {
		if streamed = true; req.OnText != nil {
			req.OnText(text)
		}
	}
	longer := x.ThinkLess
	var latest Habit
	var referral *Rejection // the complaint that led to another API
	for {
		if x.MaxTokens = limit; longer {
			x.MaxTokens = min(growth*limit, limit+req.SpareTokens)
		}
		x.Schema = answerSchema(x, api)
		prefix := s.fillHistory(x, api)
		response, err := api.Send(bounded, x)
		switch {
		case err == nil:
			s.habits.Or(uint32(latest & lasting)) // an answer proves only the last change right
			if spentOnThinking(response) {
				s.thinksOn.Store(true)
			}
			response.Message.Native = s.wrap(response.Message.Native, prefix, x.Habits.Has(staleNative))
			return finish(response), nil
		case ctx.Err() != nil:
			return model.Response{}, ctx.Err()
		case bounded.Err() != nil:
			err = fmt.Errorf("no whole answer within the timeout of %s", s.Timeout)
		}
		if r, ok := errors.AsType[*Rejection](err); ok && !streamed {
			if (longer || x.ThinkLess) && r.kind(req) != model.Transient { // the model may not take that length or that effort
				if longer && (!x.ThinkLess || r.Mentions("tokens", "context")) {
					longer = false
				} else {
					x.ThinkLess = false
				}
				continue
			}
			if latest = habitOf(r, x, api); latest != 0 {
				if x.Habits |= latest; latest == UseResponses {
					referral = r
				}
				continue
			}
			if referral != nil && slices.Contains(noSuchAPI, r.Status) { // the complaint may only have quoted a user
				err = referral
			}
		}
		return model.Response{Usage: response.Usage}, s.failure(req, err)
	}
}

// fillHistory sets an exchange's history. For a bound API it returns the hash of all that the answer will come after.
func (s *Settings) fillHistory(x *Exchange, api API) (prefix string) {
	x.History = prepare(x.Messages, api.FileBytes, x.Habits)
	var prefixes []string
	if x.Habits&(NoNative|staleNative) == 0 {
		prefixes = s.unwrap(x)
	}
	if api.Bound {
		prefix = dropUnbound(x, prefixes)
	}
	if x.Habits.Has(RetellCalls) {
		retellCalls(x.History)
	}
	if x.Habits.Has(answerResults) {
		x.History = AnswerResults(x.History)
	}
	return prefix
}

// HasNative reports whether any message is sent with its native form.
func (x *Exchange) HasNative() bool {
	return slices.ContainsFunc(x.History, func(m Message) bool { return m.Native != nil })
}

// spentOnThinking reports whether an answer ran out of tokens, and thinking took some of them. A server may hide it all.
func spentOnThinking(r model.Response) bool {
	text := strings.TrimSpace(r.Message.Text())
	return r.Stop == model.StopMaxTokens &&
		(r.Message.Native != nil || text == "" && len(r.Message.Calls) == 0 || strings.HasPrefix(text, "<think"))
}
