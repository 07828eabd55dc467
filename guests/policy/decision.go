package policy

import (
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A Decision is a list of actions, which the host checks whole and then applies in order. With no delivery, the
// message reaches no agent. Each method returns the decision with one more action, and as with append, the decision
// that it was called on should not be extended again.
type Decision wasmabi.Decision

// Because starts a decision with the reason that the operator will be shown.
func Because(reason string) Decision { return Decision{Reason: reason} }

// Spawn binds key to a new conversation of this channel alone, unless key is bound. An empty agent is the default one.
func (d Decision) Spawn(key, agent string) Decision {
	*d.add() = wasmabi.Action{Kind: wasmabi.ActionSpawn, Key: key, Agent: agent}
	return d
}

// SpawnShared binds key to the one conversation of every channel that spawns this agent and key.
func (d Decision) SpawnShared(key, agent string) Decision {
	*d.add() = wasmabi.Action{Kind: wasmabi.ActionSpawn, Key: key, Agent: agent, Scope: ScopeShared}
	return d
}

// SpawnTrunk binds key to the agent's trunk. It is allowed only where the channel's kind is [KindNone].
func (d Decision) SpawnTrunk(key, agent string) Decision {
	*d.add() = wasmabi.Action{Kind: wasmabi.ActionSpawn, Key: key, Agent: agent, Scope: ScopeTrunk}
	return d
}

// Blank makes the spawn just before it start without the trunk's context.
func (d Decision) Blank() Decision {
	d.last(wasmabi.ActionSpawn, "Blank").Blank = true
	return d
}

// From makes the spawn just before it start from the whole context of the conversation at key, in place of the trunk's.
// That must be bound, or have been stopped by this decision.
func (d Decision) From(key string) Decision {
	a := d.last(wasmabi.ActionSpawn, "From")
	a.From, a.HasFrom = key, true
	return d
}

// NoteFrom makes the spawn just before it start with the text of the closing turn of the last conversation at key, if
// that has been stopped with a prompt.
func (d Decision) NoteFrom(key string) Decision {
	a := d.last(wasmabi.ActionSpawn, "NoteFrom")
	a.NoteFrom, a.HasNoteFrom = key, true
	return d
}

// Abort ends the running turn of the conversation at key. With report, the host replies with what happened.
func (d Decision) Abort(key string, report bool) Decision {
	*d.add() = wasmabi.Action{Kind: wasmabi.ActionAbort, Key: key, Report: report}
	return d
}

// Undo takes back the last turns of the conversation at key. With report, the host replies with what was undone, or why
// nothing was.
func (d Decision) Undo(key string, turns uint32, report bool) Decision {
	*d.add() = wasmabi.Action{Kind: wasmabi.ActionUndo, Key: key, Turns: turns, Report: report}
	return d
}

// Deliver adds the message to the conversation at key, which reads it at its next turn.
func (d Decision) Deliver(key string) Decision {
	*d.add() = wasmabi.Action{Kind: wasmabi.ActionDeliver, Key: key}
	return d
}

// Wake delivers the message and asks for a turn, which the wake gate may delay or refuse.
func (d Decision) Wake(key string) Decision {
	*d.add() = wasmabi.Action{Kind: wasmabi.ActionDeliver, Key: key, Wake: true}
	return d
}

// WithText replaces the message's text in the delivery just before it. A delivery on a timer needs it.
func (d Decision) WithText(text string) Decision {
	a := d.last(wasmabi.ActionDeliver, "WithText")
	a.Text, a.HasText = text, true
	return d
}

// InThread says where the answer to the delivery just before it goes. It is for a delivery on a timer.
func (d Decision) InThread(thread string) Decision {
	d.last(wasmabi.ActionDeliver, "InThread").Thread = thread
	return d
}

// Stop unbinds the conversation at key from every channel. Unless closingPrompt is empty, it takes a last turn on that.
func (d Decision) Stop(key, closingPrompt string) Decision {
	*d.add() = wasmabi.Action{Kind: wasmabi.ActionStop, Key: key, Text: closingPrompt}
	return d
}

// SetTimer arms the channel's timer of that name, which must not be empty, in place of any that is armed.
func (d Decision) SetTimer(name string, at time.Time) Decision {
	if name == "" {
		panic("policy: a timer needs a name")
	}
	*d.add() = wasmabi.Action{Kind: wasmabi.ActionSetTimer, Name: name, AtMS: max(at.UnixMilli(), 1)}
	return d
}

// CancelTimer disarms the channel's timer of that name.
func (d Decision) CancelTimer(name string) Decision {
	*d.add() = wasmabi.Action{Kind: wasmabi.ActionSetTimer, Name: name}
	return d
}

// Reply posts text where the message came from, with no model.
func (d Decision) Reply(text string) Decision {
	*d.add() = wasmabi.Action{Kind: wasmabi.ActionReply, Text: text}
	return d
}

// Remember replaces the channel's state, which later events carry.
func (d Decision) Remember(state []byte) Decision {
	d.State, d.SetState = state, true
	return d
}

// String lists the actions for a test to compare, such as `spawn ""; deliver "" wake`. With none, it is "nothing".
func (d Decision) String() string {
	if len(d.Actions) == 0 {
		return "nothing"
	}
	parts := make([]string, len(d.Actions))
	for i, a := range d.Actions {
		parts[i] = a.String()
	}
	return strings.Join(parts, "; ")
}
