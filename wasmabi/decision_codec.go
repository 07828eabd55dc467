package wasmabi

import (
	"errors"

	"github.com/ganglion-rt/ganglion/wasmabi/internal/wire"
)

var errNoKind = errors.New("it is of no kind")

// AppendTo appends the encoding of the Decision message alone to dst.
func (d *Decision) AppendTo(dst []byte) []byte {
	for i := range d.Actions {
		var mark int
		dst, mark = wire.Begin(dst, 1)
		dst = wire.End(d.Actions[i].appendTo(dst), mark)
	}
	if d.SetState {
		dst = wire.Present(dst, 2, d.State)
	}
	return wire.String(dst, 3, d.Reason)
}

// Unmarshal overwrites d with the decision in src, reusing the capacity of d.Actions. A field, action or value that
// it does not know is an error, so that a restriction is never ignored. It keeps no reference to src.
func (d *Decision) Unmarshal(src []byte) error { return d.decode(string(src)) }

func (d *Decision) decode(src string) error {
	*d = Decision{Actions: d.Actions[:0]}
	r := wire.Read(src)
	for r.Next() {
		switch r.Field {
		case 1:
			d.Actions = append(d.Actions, Action{})
			r.Fail(d.Actions[len(d.Actions)-1].decode(r.Raw()))
		case 2:
			d.State, d.SetState = []byte(r.Raw()), true
		case 3:
			d.Reason = r.Text()
		default:
			r.Unknown()
		}
	}
	return r.Err("Decision")
}

// appendTo relies on each ActionKind being its field's number.
func (a *Action) appendTo(dst []byte) []byte {
	if a.Kind < ActionSpawn || a.Kind > ActionUndo {
		return dst
	}
	dst, mark := wire.Begin(dst, byte(a.Kind))
	switch a.Kind {
	case ActionSpawn:
		dst = wire.String(dst, 1, a.Key)
		dst = wire.String(dst, 2, a.Agent)
		dst = wire.Int(dst, 3, int64(a.Scope))
		dst = wire.Bool(dst, 4, a.Blank)
		if a.HasFrom {
			dst = wire.Present(dst, 5, a.From)
		}
		if a.HasNoteFrom {
			dst = wire.Present(dst, 6, a.NoteFrom)
		}
	case ActionAbort:
		dst = wire.String(dst, 1, a.Key)
		dst = wire.Bool(dst, 2, a.Report)
	case ActionUndo:
		dst = wire.String(dst, 1, a.Key)
		dst = wire.Bool(dst, 2, a.Report)
		dst = wire.Uint(dst, 3, uint64(a.Turns))
	case ActionDeliver:
		dst = wire.String(dst, 1, a.Key)
		dst = wire.Bool(dst, 2, a.Wake)
		if a.HasText {
			dst = wire.Present(dst, 3, a.Text)
		}
		dst = wire.String(dst, 4, a.Thread)
	case ActionStop:
		dst = wire.String(dst, 1, a.Key)
		dst = wire.String(dst, 2, a.Text)
	case ActionSetTimer:
		dst = wire.String(dst, 1, a.Name)
		dst = wire.Int(dst, 2, a.AtMS)
	case ActionReply:
		dst = wire.String(dst, 1, a.Text)
	}
	return wire.End(dst, mark)
}

func (a *Action) decode(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch {
		case r.Field > uint64(ActionUndo):
			r.Unknown()
		case a.Kind != 0:
			r.Reject("is a second kind")
		default:
			a.Kind = ActionKind(r.Field)
			r.Fail(a.decodeKind(r.Raw()))
		}
	}
	if a.Kind == 0 {
		r.Fail(errNoKind)
	}
	return r.Err("Action")
}

func (a *Action) decodeKind(src string) error {
	r := wire.Read(src)
	for r.Next() {
		switch kind, field := a.Kind, r.Field; {
		case field == 1 && (kind <= ActionStop || kind >= ActionAbort):
			a.Key = r.Text()
		case kind == ActionSpawn && field == 2:
			a.Agent = r.Text()
		case kind == ActionSpawn && field == 3:
			if r.Uint() > uint64(ScopeTrunk) {
				r.Reject("is a scope unknown to this host")
			}
			a.Scope = Scope(r.Uint())
		case kind == ActionSpawn && field == 4:
			a.Blank = r.Bool()
		case kind == ActionSpawn && field == 5:
			a.From, a.HasFrom = r.Text(), true
		case kind == ActionSpawn && field == 6:
			a.NoteFrom, a.HasNoteFrom = r.Text(), true
		case kind >= ActionAbort && field == 2:
			a.Report = r.Bool()
		case kind == ActionUndo && field == 3:
			if a.Turns = uint32(r.Uint()); uint64(a.Turns) != r.Uint() {
				r.Reject("is too large")
			}
		case kind == ActionDeliver && field == 2:
			a.Wake = r.Bool()
		case kind == ActionDeliver && field == 3:
			a.Text, a.HasText = r.Text(), true
		case kind == ActionDeliver && field == 4:
			a.Thread = r.Text()
		case kind == ActionStop && field == 2, kind == ActionReply && field == 1:
			a.Text = r.Text()
		case kind == ActionSetTimer && field == 1:
			a.Name = r.Text()
		case kind == ActionSetTimer && field == 2:
			a.AtMS = r.Int()
		default:
			r.Unknown()
		}
	}
	return r.Err(a.Kind.String())
}
