package runtime

import (
	"context"
	"iter"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/live"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// An Update is one step of an answer.
type Update struct {
	// Kind is one of these:
	//   - "text": Text is the next piece of the reply.
	//   - "reset": the text so far is not the reply after all, as when a tool call follows it or its request fails.
	//   - "tool": a call of Tool has begun, or waits for approval.
	//   - "done": the last update, with the Outcome. The text since the last "reset" adds up to its Reply.
	Kind    string
	Text    string
	Tool    string
	Outcome Outcome
}

// Stream yields the answer as it is written, and ends with "done" or an error where [Sent.Wait] would return. Each loop
// over it begins afresh. A slow or late reader holds up nothing and gets the text in larger pieces, and one that stops
// does not stop the turn. On a follower the text comes whole.
func (s *Sent) Stream(ctx context.Context) iter.Seq2[Update, error] {
	return func(yield func(Update, error) bool) {
		r := streamReader{storyReader: s.readStory(func(*trace.Event) bool { return false }), stale: true, told: map[store.StartedCall]bool{}}
		defer r.close()
		for !r.done {
			// The reader's own code runs outside the call, so that a stop never waits for it.
			if err := s.rt.do(ctx, "Stream", r.next); err != nil {
				yield(Update{}, err)
				return
			}
			for _, update := range r.updates {
				if !yield(update, nil) {
					return
				}
			}
			r.updates = r.updates[:0]
		}
	}
}

// A streamReader works out updates from what its caller has been shown and what is true now. Calls and the outcome come
// from the store, and only the text that is being written comes from memory.
type streamReader struct {
	*storyReader
	watcher *live.Watcher
	stale   bool  // the store may have news
	turn    int64 // that is answering now, or 0
	waits   bool  // that turn has given up its worker, so what it wrote is not its answer
	told    map[store.StartedCall]bool
	shown   strings.Builder // since the last reset
	version int64           // of the draft that shown came from
	updates []Update
	done    bool
}

// next waits until there are updates.
func (r *streamReader) next(ctx context.Context) error {
	if r.sent.rt.callbacks.Within(ctx) {
		return ErrReentrant
	}
	if r.watcher == nil {
		r.watcher = r.sent.rt.drafts.Watch(r.sent.channel)
	}
	for ctx.Err() == nil {
		if r.stale {
			if err := r.readStore(ctx); r.isFinal(ctx, err) || r.done {
				return err
			}
		}
		view := r.watcher.Read(r.turn)
		if r.stale = view.Stepped; !r.stale && (view.Version != 0 || r.waits) {
			r.readDraft(view)
		}
		if len(r.updates) > 0 {
			return nil
		}
		if r.stale {
			continue
		}
		select {
		case <-r.watcher.Cues():
		case <-r.cues.Events():
			r.stale = true
		case <-r.reminder():
			r.stale = true
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

func (r *streamReader) readStore(ctx context.Context) error {
	rt := r.sent.rt
	story, err := r.story(ctx)
	if err != nil {
		return err
	}
	r.turn, r.waits = 0, false
	for _, turn := range turnsOf(story) {
		if turn.Outcome == record.TurnRunning && r.turn == 0 {
			r.turn, r.waits = turn.ID, !turn.Retry.IsZero()
		}
		calls, err := rt.records.StartedCalls(ctx, turn.ID)
		if err != nil {
			return err
		}
		for _, call := range calls {
			if !r.told[call] && call.Tool != conversation.SkipTool {
				r.told[call] = true
				r.updates = append(r.updates, Update{Kind: "tool", Tool: text.Clip(rt.secrets.Filter().Text(call.Tool), 256)})
			}
		}
	}
	if r.done = story.Outcome != record.OutcomePending; r.done {
		outcome := outcomeOf(story)
		r.show(outcome.Reply)
		r.updates = append(r.updates, Update{Kind: "done", Outcome: outcome})
	}
	return nil
}

func (r *streamReader) readDraft(view live.View) {
	if view.Version == r.version && r.version != 0 {
		r.add(string(view.Text[r.shown.Len():]))
		return
	}
	r.show(string(view.Text))
	r.version = view.Version
}

// show brings the caller's text to the whole of another.
func (r *streamReader) show(whole string) {
	rest, continues := strings.CutPrefix(whole, r.shown.String())
	if !continues {
		r.shown.Reset()
		r.updates = append(r.updates, Update{Kind: "reset"})
	}
	r.version = 0
	r.add(rest)
}

func (r *streamReader) add(piece string) {
	if piece != "" {
		r.shown.WriteString(piece)
		r.updates = append(r.updates, Update{Kind: "text", Text: piece})
	}
}

func (r *streamReader) close() {
	if r.cues.Close(); r.watcher != nil {
		r.watcher.Close()
	}
}
