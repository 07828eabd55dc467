package conversation

import (
	"slices"

	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// maxInherited bounds the bytes that a fork takes from its trunk. They are about 8,000 tokens.
const maxInherited = 24 << 10

// A TrunkEntry is an entry of a trunk's context, without its message.
type TrunkEntry struct {
	ID, Turn int64
	Kind     record.EntryKind
	Woke     bool
	Bytes    int
	Outcome  record.TurnOutcome // of its turn, if that has not expired
	Why      cause.Code         // why that posted no reply
}

// spoke reports whether the turn that ends with the entry came to an answer, wherever that went.
func (e *TrunkEntry) spoke() bool {
	return e.Turn == 0 || e.Outcome == record.TurnReplied || e.Outcome == "" && e.Kind == record.EntryAssistant ||
		e.Outcome == record.TurnSilent && slices.Contains([]cause.Code{cause.Stated, cause.NoChannel, cause.AlreadyPosted}, e.Why)
}

// Inherit chooses the entries of a trunk's context that a fork starts from: its summary, and the latest turns that came
// to an answer. Of a turn that is too large it takes what woke it and its answer.
func Inherit(context []TrunkEntry) []int64 {
	ids, left := []int64{}, maxInherited
	take := func(entries []TrunkEntry) bool {
		size := 0
		for _, e := range entries {
			size += e.Bytes
		}
		if size > left {
			return false
		}
		for _, e := range entries {
			ids = append(ids, e.ID)
		}
		left -= size
		return true
	}

	var turns [][]TrunkEntry
	for i, e := range context {
		switch last := len(turns) - 1; {
		case e.Kind == record.EntrySummary:
			take(context[i : i+1])
		case last >= 0 && turns[last][0].Turn == e.Turn:
			turns[last] = append(turns[last], e)
		default:
			turns = append(turns, []TrunkEntry{e})
		}
	}
	for _, turn := range slices.Backward(turns) {
		answer := turn[len(turn)-1:]
		if !answer[0].spoke() {
			continue
		} else if answer[0].Kind != record.EntryAssistant {
			answer = nil
		}
		wakes := slices.DeleteFunc(slices.Clone(turn), func(e TrunkEntry) bool { return !e.Woke })
		_ = take(turn) || take(slices.Concat(wakes, answer)) || take(answer)
	}
	slices.Sort(ids)
	return ids
}
