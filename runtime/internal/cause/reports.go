package cause

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// These are the host's replies to a policy's abort or undo.

// AfreshReport answers a /new that the host has carried out.
const AfreshReport = "Starting afresh."

// AbortReport says whether an abort found anything to end. It names the tools whose calls it cancelled, and those whose
// approved calls had left already.
func AbortReport(ended bool, cancelled, running []string) string {
	var sentences []string
	if ended {
		sentences = append(sentences, "Stopped.")
	}
	if len(cancelled) > 0 {
		sentences = append(sentences, "What waited for approval is cancelled: "+toolList(cancelled))
	}
	if len(running) > 0 {
		sentences = append(sentences, "What was approved and has begun cannot be stopped: "+toolList(running))
	}
	return cmp.Or(strings.Join(sentences, " "), "Nothing was running.")
}

func toolList(names []string) string { return text.Clip(strings.Join(names, ", "), 1000) + "." }

// NothingToUndo reports an undo where there is no conversation.
const NothingToUndo = "Nothing was undone: there is no conversation here."

// UndoReport says what an undo took back, or why it was refused.
func UndoReport(m record.Move, refusal error) string {
	switch {
	case errors.Is(refusal, record.ErrBusy):
		return "Nothing was undone: a turn is running. Stop it, or wait for it to end."
	case refusal != nil:
		return "Nothing was undone: " + refusal.Error() + "."
	}
	report := "Undid the last turn."
	if m.Turns > 1 {
		report = fmt.Sprintf("Undid the last %d turns.", m.Turns)
	}
	if len(m.Tools) > 0 {
		report += " What these tools did stays done: " + toolList(m.Tools)
	}
	return report
}
