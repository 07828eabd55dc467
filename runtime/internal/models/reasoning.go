package models

import (
	"sync/atomic"

	"github.com/ganglion-rt/ganglion/runtime/model"
)

// Reasoning is what a model's answers have shown of how it writes its reasoning. When a chat template writes the opening
// tag, the reasoning looks like an answer until it ends, so only earlier answers can tell a stream to wait.
type Reasoning struct{ known, unopened atomic.Bool }

// Note takes an answer, and whether it began with reasoning that had no opening tag.
func (r *Reasoning) Note(answer model.Response, unopened bool) {
	if unopened {
		r.unopened.Store(true)
	}
	if unopened || answer.Stop != model.StopMaxTokens && (answer.Message.Text() != "" || len(answer.Message.Calls) > 0) {
		r.known.Store(true)
	}
}

// IsKnown reports whether an answer has gone far enough to show it.
func (r *Reasoning) IsKnown() bool { return r.known.Load() }

// IsUnopened reports whether any answer has begun with reasoning that had no opening tag.
func (r *Reasoning) IsUnopened() bool { return r.unopened.Load() }
