package admin

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/record"
)

func (s *server) routeRecords() {
	list(s, "explain", func(ctx context.Context, r record.Reader, q *query) ([]record.Story, error) {
		return r.Explain(ctx, q.Get("id"))
	})
	one(s, "story", func(ctx context.Context, r record.Reader, q *query) (record.Story, error) {
		return r.Story(ctx, q.number("seq"))
	})
	one(s, "messages", func(ctx context.Context, r record.Reader, q *query) (record.Found, error) {
		return r.Messages(ctx, record.MessageFilter{
			Text: q.Get("text"), Channel: q.Get("channel"), Author: q.Get("author"), Partial: q.Get("partial") == "true",
			Outcome: record.Outcome(q.Get("outcome")), Since: time.UnixMilli(q.number("since_ms")), Page: q.page(),
			Redact: s.opts.Redactor.Text,
		})
	})
	list(s, "conversations/search", func(ctx context.Context, r record.Reader, q *query) ([]record.Conversation, error) {
		return r.SearchConversations(ctx, record.ConversationSearch{Text: q.Get("text"), Stopped: q.Get("stopped") == "true", Limit: q.page().Limit})
	})
	one(s, "transcript", func(ctx context.Context, r record.Reader, q *query) (record.Transcript, error) {
		return r.Transcript(ctx, q.number("conversation"), q.page())
	})
	list(s, "turns", func(ctx context.Context, r record.Reader, _ *query) ([]record.OpenTurn, error) {
		return r.OpenTurns(ctx)
	})
	list(s, "conversations", func(ctx context.Context, r record.Reader, q *query) ([]record.Conversation, error) {
		return r.Conversations(ctx, record.ConversationFilter{
			ID: q.number("id"), Agent: q.Get("agent"), Server: q.Get("server"), Channel: q.Get("channel"),
			Stopped: q.Get("stopped") == "true", Page: q.page(),
		})
	})
	list(s, "history", func(ctx context.Context, r record.Reader, q *query) ([]record.Entry, error) {
		return r.History(ctx, q.number("conversation"), q.page())
	})
	list(s, "branches", func(ctx context.Context, r record.Reader, q *query) ([]record.Branch, error) {
		return r.Branches(ctx, q.number("conversation"))
	})
	list(s, "marks", func(ctx context.Context, r record.Reader, _ *query) ([]record.MarkRequest, error) {
		return r.MarkRequests(ctx)
	})
	list(s, "parked", func(ctx context.Context, r record.Reader, q *query) ([]record.Parked, error) {
		return r.Parked(ctx, q.page())
	})
	list(s, "approvals", func(ctx context.Context, r record.Reader, q *query) ([]record.Approval, error) {
		approvals, err := r.Approvals(ctx)
		if limit := q.page().Limit; limit > 0 {
			approvals = approvals[:min(limit, len(approvals))]
		}
		return approvals, err
	})
	list(s, "people", func(ctx context.Context, r record.Reader, _ *query) ([]record.Person, error) { return r.People(ctx) })
	list(s, "usage", func(ctx context.Context, r record.Reader, q *query) ([]record.Usage, error) {
		since := time.Unix(q.number("since"), 0)
		if by := q.Get("by"); by != "" {
			return r.UsageBy(ctx, record.UsageKey(by), since)
		}
		return r.Usage(ctx, since)
	})
}

func one[T any](s *server, name string, read func(context.Context, record.Reader, *query) (T, error)) {
	get(s, name, func(ctx context.Context, q *query) (none T, _ error) {
		reader, err := s.rt.Records()
		if err != nil {
			return none, err
		}
		return read(ctx, reader, q)
	})
}

func list[T any](s *server, name string, read func(context.Context, record.Reader, *query) ([]T, error)) {
	one(s, name, func(ctx context.Context, r record.Reader, q *query) ([]T, error) {
		items, err := read(ctx, r, q)
		return orEmpty(items), err
	})
}

// A query reads a request's parameters, and keeps the last mistake in them.
type query struct {
	url.Values
	err error
}

func (q *query) number(name string) int64 {
	if !q.Has(name) {
		return 0
	}
	n, err := strconv.ParseInt(q.Get(name), 10, 64)
	if err != nil || n < 0 {
		q.err = fmt.Errorf("%s must be a whole number that is not negative", name)
		return 0
	}
	return n
}

func (q *query) page() record.Page {
	return record.Page{Before: q.number("before"), Limit: int(q.number("limit"))}
}
