package hostcmd

import (
	"context"
	"fmt"
	"strconv"

	"github.com/ganglion-rt/ganglion/runtime/record"
)

type awareness[T []listed | cancelled | retracted] struct {
	success
	Awareness T `json:"awareness"`
}

// listed has the fields of a batch, or those of a retract.
type listed struct {
	Kind         record.MarkRequestKind `json:"kind"`
	ID           string                 `json:"id"`
	Status       string                 `json:"status,omitempty"`
	Scope        record.MarkScope       `json:"scope,omitempty"`
	AgentName    string                 `json:"agentName,omitempty"`
	CreatedAt    int64                  `json:"createdAt,omitempty"`
	Refs         int                    `json:"refs,omitempty"`
	Target       string                 `json:"target,omitempty"`
	At           int64                  `json:"at,omitempty"`
	Keys         int                    `json:"keys,omitempty"`
	Reactions    record.Reactions       `json:"reactions"`
	MayStillLand int                    `json:"mayStillLand"`
}

type cancelled struct {
	Target       string                 `json:"target"`
	Kind         record.MarkRequestKind `json:"kind"`
	Cancelled    int                    `json:"cancelled"`
	Confirmed    int                    `json:"confirmed"`
	MayStillLand int                    `json:"mayStillLand"`
}

type retracted struct {
	RequestID              string `json:"requestId"`
	RemovalsQueued         int    `json:"removalsQueued"`
	AddsSuperseded         int    `json:"addsSuperseded"`
	KeysWithUnresolvedAdds int    `json:"keysWithUnresolvedAdds"`
}

func (d *Desk) marks(ctx context.Context, r *request) (result, error) {
	action, target := r.text("action"), r.text("target")
	id, err := strconv.ParseInt(target, 10, 64)
	switch {
	case r.err != nil:
		return nil, r.err
	case action == "list":
		return d.listMarks(ctx, r.server)
	case action != "cancel" && action != "retract":
		return nil, r.refuse("action must be list, cancel or retract")
	case target == "":
		return nil, r.refuse("%s needs a target", action)
	case action == "retract" && target == "all":
	case err != nil || id < 1:
		return nil, fmt.Errorf("request %.100q for marks: %w", target, record.ErrNotFound)
	case action == "cancel":
		c, err := d.Store.Marks.Cancel(ctx, id, r.server)
		return awareness[cancelled]{ok, cancelled{target, c.Kind, c.Cancelled, c.Confirmed, c.MayStillLand}}, err
	}
	defer d.MarksDue()
	done, err := d.Store.Marks.Retract(ctx, id, r.server)
	return awareness[retracted]{ok, retracted{strconv.FormatInt(done.Request, 10), done.Removals, done.Superseded, done.Unresolved}}, err
}

func (d *Desk) listMarks(ctx context.Context, server string) (result, error) {
	requests, err := d.Store.Marks.List(ctx, server)
	list := make([]listed, len(requests))
	for i, m := range requests {
		l := listed{Kind: m.Kind, ID: strconv.FormatInt(m.ID, 10), Reactions: m.Reactions, MayStillLand: m.MayStillLand}
		if m.Kind == record.MarkBatch {
			l.Status, l.Scope, l.AgentName, l.CreatedAt, l.Refs = m.Status, m.Scope, m.Agent, m.Time.UnixMilli(), m.Messages
		} else if l.Target, l.At, l.Keys = "all", m.Time.UnixMilli(), m.Messages; m.Target != 0 {
			l.Target = strconv.FormatInt(m.Target, 10)
		}
		list[i] = l
	}
	return awareness[[]listed]{ok, list}, err
}
