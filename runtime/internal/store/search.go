package store

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A search has no index, which would slow every write and keep a copy of what is erased. It reads the journal backwards
// in bounded steps, and gives its connection back after each batch, so that it holds up neither turns nor an erasure.
const (
	searchStepEvents = 250_000
	searchStepTime   = 500 * time.Millisecond
	searchSpan       = 1000 // the ids that one query covers
	searchBatch      = 500  // the rows that it may return
	excerptBytes     = 1000
)

// mayBeOpen holds for each event j that is pending, awaiting or parked, and for few others.
const mayBeOpen = `(` + isQueued + `
	OR EXISTS (SELECT 1 FROM parked WHERE kind = 'event' AND item = j.id)
	OR EXISTS (SELECT 1 FROM outbox WHERE event = j.id AND event <> 0 AND state <> 'delivered')
	OR EXISTS (SELECT 1 FROM deliveries d WHERE d.event = j.id AND (d.state = 'unread' AND d.due_ms IS NOT NULL
		OR EXISTS (SELECT 1 FROM parked WHERE kind = 'input' AND item = d.id)
		OR d.turn <> 0 AND (EXISTS (SELECT 1 FROM turns WHERE id = d.turn AND outcome = 'running')
			OR EXISTS (SELECT 1 FROM outbox WHERE turn = d.turn AND turn <> 0 AND state <> 'delivered')
			OR EXISTS (SELECT 1 FROM handovers WHERE turn = d.turn)
			OR EXISTS (SELECT 1 FROM history h JOIN calls k ON k.entry = h.id WHERE h.turn = d.turn AND h.kind = 'assistant' AND k.approval <> 0)
			OR EXISTS (SELECT 1 FROM approvals WHERE turn = d.turn)))))`

const wasAnswered = `(EXISTS (SELECT 1 FROM outbox WHERE event = j.id AND event <> 0)
	OR EXISTS (SELECT 1 FROM deliveries d WHERE d.event = j.id AND (d.due_ms IS NOT NULL OR d.code = 'steered' AND d.state = 'read')
		AND EXISTS (SELECT 1 FROM outbox WHERE turn = d.turn AND turn <> 0)))`

// mayHave returns a condition that holds for each event j that has an outcome, or "" if there is no such outcome. Only a
// story says whether an event has it, and this spares most of those.
func mayHave(outcome record.Outcome) (condition string) {
	switch outcome {
	case "":
		condition = `1 = 1`
	case record.OutcomePending, record.OutcomeAwaiting, record.OutcomeParked:
		condition = mayBeOpen
	case record.OutcomeReplied:
		condition = wasAnswered + ` OR ` + mayBeOpen
	case record.OutcomeSkipped:
		condition = `EXISTS (SELECT 1 FROM deliveries WHERE event = j.id) AND NOT ` + wasAnswered + ` OR ` + mayBeOpen
	case record.OutcomeUnrouted:
		condition = `j.unroutable IS NOT NULL OR j.held <> 0 OR NOT EXISTS (SELECT 1 FROM deliveries WHERE event = j.id AND state <> 'withheld')`
	}
	return condition
}

// Messages implements [record.Reader].
func (r *Reader) Messages(ctx context.Context, f record.MessageFilter) (record.Found, error) {
	if mayHave(f.Outcome) == "" {
		return record.Found{}, fmt.Errorf("an outcome is pending, awaiting, replied, skipped, unrouted or parked, and not %q", f.Outcome)
	}
	s := newSearch(f)
	for s.Next != 0 && s.events < searchStepEvents && !s.mustPause() {
		if err := cmp.Or(ctx.Err(), r.read(ctx, s.readBatch)); err != nil {
			return record.Found{}, err
		}
	}
	return s.Found, nil
}

// A search is one step of looking for messages.
type search struct {
	record.Found
	filter   record.MessageFilter // with its words folded
	limit    int
	deadline time.Time
	events   int64           // that it has looked at
	places   map[int64]place // by description
}

// A place is a channel as it was described when a message came.
type place struct {
	server  string
	matches bool
}

// A candidate is what a search reads of an event that may match.
type candidate struct {
	seq, description, acceptedMS int64
	authorID, authorName, text   string
}

func newSearch(f record.MessageFilter) *search {
	f.Text, f.Channel, f.Author = text.Fold(f.Text), foldName(f.Channel), foldName(f.Author)
	if f.Redact == nil {
		f.Redact = func(s string) string { return s }
	}
	s := &search{filter: f, deadline: time.Now().Add(searchStepTime), places: map[int64]place{}}
	s.Messages = []record.Message{}
	s.Next, s.limit = bounds(f.Page)
	return s
}

// mustPause lets each step look at one event at least, so that a search ends however slow the store is.
func (s *search) mustPause() bool {
	return len(s.Messages) == s.limit || s.events > 0 && time.Now().After(s.deadline)
}

func (s *search) readBatch(c *sqldb.Conn) {
	var top, topMS int64
	if !c.Row(`SELECT id, accepted_ms FROM journal WHERE id < ? ORDER BY id DESC LIMIT 1`, s.Next)(&top, &topMS) {
		s.Next = 0
		return
	}
	s.From = max(s.From, top)
	batch := s.candidates(c, top)
	for i := range batch {
		e := &batch[i]
		if s.advance(top, e.seq, e.acceptedMS); s.matches(c, e) {
			s.add(readStory(c, e.seq), e.seq)
		}
		if s.mustPause() {
			return
		}
	}
	if len(batch) < searchBatch {
		var bottom, bottomMS int64
		c.Row(`SELECT id, accepted_ms FROM journal WHERE id > ? ORDER BY id LIMIT 1`, top-searchSpan)(&bottom, &bottomMS)
		// One early time does not end a search, since the clock may have been set back.
		if s.advance(top, bottom, bottomMS); max(topMS, bottomMS) < millis(s.filter.Since) {
			s.Next = 0
		}
	}
}

// advance notes that the search has looked at the events from top down to seq.
func (s *search) advance(top, seq, acceptedMS int64) {
	s.events += min(s.Next, top+1) - seq
	s.Next, s.Reached = seq, timeOf(acceptedMS)
}

// candidates has the database pass over what cannot match, which is far cheaper than to read it. The engines agree
// on the case of ASCII letters only, so any other text is a candidate.
func (s *search) candidates(c *sqldb.Conn, top int64) (batch []candidate) {
	f := &s.filter
	_, author, qualified := strings.Cut(f.Author, "/")
	if !qualified {
		author = f.Author
	}
	for row := range c.Rows(`SELECT j.id, j.description, j.accepted_ms, j.author_id, j.author_name, `+shownText+` FROM journal j
		WHERE j.id <= ?1 AND j.id > ?2 AND j.accepted_ms >= ?3 AND j.erased = 0 AND j.kind IN ('message', 'push', 'module')
			AND (?4 = '%%' OR lower(j.text) LIKE ?4 OR length(j.text) <> octet_length(j.text))
			AND (?5 = '%%' OR lower(j.author_id) LIKE ?5 OR length(j.author_id) <> octet_length(j.author_id)
				OR lower(j.author_name) LIKE ?5 OR length(j.author_name) <> octet_length(j.author_name))
			AND (`+mayHave(f.Outcome)+`)
		ORDER BY j.id DESC LIMIT ?6`, top, top-searchSpan, millis(f.Since), likeLongestWord(f.Text), likeLongestWord(author), searchBatch) {
		var e candidate
		row(&e.seq, &e.description, &e.acceptedMS, orEmpty(&e.authorID), orEmpty(&e.authorName), clipped(&e.text, maxShown))
		batch = append(batch, e)
	}
	return batch
}

// likeLongestWord returns a pattern for the longest run of ASCII letters and digits in folded words, or "%%" if there is none.
func likeLongestWord(words string) string {
	var longest string
	for word := range strings.FieldsFuncSeq(words, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') }) {
		if len(word) > len(longest) {
			longest = word
		}
	}
	return "%" + text.Clip(longest, 100) + "%"
}

func (s *search) matches(c *sqldb.Conn, e *candidate) bool {
	f, at := &s.filter, s.place(c, e.description)
	switch {
	case !at.matches:
		return false
	case f.Author != "" && !s.isNamed(f.Author, at.server, e.authorID, e.authorName) &&
		!strings.Contains(" "+foldName(e.authorName)+" ", " "+f.Author+" "):
		return false
	}
	// Few texts match, and only those pay for redaction.
	return f.Text == "" || strings.Contains(text.Fold(e.text), f.Text) && strings.Contains(text.Fold(f.Redact(e.text)), f.Text)
}

// place matches a channel by its label at the time, and by its present one.
func (s *search) place(c *sqldb.Conn, description int64) place {
	want := s.filter.Channel
	if want == "" && s.filter.Author == "" {
		return place{matches: true}
	}
	at, known := s.places[description]
	if !known {
		var channel int64
		var label string
		c.Row(`SELECT channel, label FROM descriptions WHERE id = ?`, description)(&channel, &label)
		now := channelByID(c, channel).Channel
		at = place{server: now.Server, matches: want == "" || s.isChannel(now, label) || s.isChannel(now, now.Label)}
		s.places[description] = at
	}
	return at
}

func (s *search) isChannel(c wasmabi.Channel, label string) bool {
	want := s.filter.Channel
	return want == foldName(c.Server) || want == foldName(c.Server+"/"+label) || s.isNamed(want, c.Server, c.ID, label)
}

// isNamed reports whether folded words stand for an author or a channel.
func (s *search) isNamed(want, server, id, name string) bool {
	name = foldName(name)
	return want == name || want == foldName(id) || want == foldName(server+"/"+id) || s.filter.Partial && strings.Contains(name, want)
}

func (s *search) add(story record.Story, seq int64) {
	if f := &s.filter; f.Outcome == "" || f.Outcome == story.Outcome {
		s.Messages = append(s.Messages, record.Message{
			Seq: seq, MessageID: cmp.Or(story.MessageID, story.EventID), Admitted: story.Admitted, Channel: story.Channel,
			Thread: story.Thread, AuthorID: story.AuthorID, AuthorName: story.AuthorName,
			Text: text.Excerpt(f.Redact(story.Text), f.Text, excerptBytes), Outcome: story.Outcome, Why: story.Why,
		})
	}
}

// foldName also drops the sign that people put before the name of a channel or a person, and that some platforms do.
func foldName(name string) string {
	folded := text.Fold(name)
	return cmp.Or(strings.Replace(strings.TrimLeft(folded, "#@"), "/#", "/", 1), folded)
}
