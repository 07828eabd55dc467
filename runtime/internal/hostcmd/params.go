package hostcmd

import (
	"cmp"
	"context"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// A request reads a command's parameters, and keeps the first mistake in them. null is the same as left out.
type request struct {
	server string
	params gjson.Result
	err    error
}

func (r *request) refuse(format string, args ...any) error {
	r.err = cmp.Or(r.err, fmt.Errorf(format, args...))
	return r.err
}

func (r *request) has(name string) bool { return r.params.Get(name).Type != gjson.Null }

// text takes a number too, since some platforms' ids are numbers.
func (r *request) text(name string) string {
	value := r.params.Get(name)
	if value.Type != gjson.Null && value.Type != gjson.String && value.Type != gjson.Number {
		_ = r.refuse("%s must be a string", name)
	}
	return value.String()
}

func (r *request) count(name string, usual, most int) int {
	value := r.params.Get(name)
	if value.Type == gjson.Null {
		return usual
	}
	if value.Type != gjson.Number || value.Num < 1 || value.Num > float64(most) || value.Num != float64(value.Int()) {
		_ = r.refuse("%s must be a whole number from 1 to %d", name, most)
	}
	return int(value.Int())
}

// order reads who asks, and marks: a scope, or an object with a scope and the refs to which it is limited.
func (r *request) order() store.Order {
	o := store.Order{Server: r.server, By: "server " + r.server, ByName: r.text("requesterName"), Marks: record.MarkNone}
	if id := r.text("requesterId"); id != "" {
		o.By = r.server + "/" + id
	}
	scope := r.params.Get("marks")
	if scope.IsObject() {
		if refs := scope.Get("refs"); refs.IsArray() {
			o.Only = []string{}
			for _, ref := range refs.Array() {
				o.Only = append(o.Only, ref.Get("messageId").String())
			}
		} else if refs.Type != gjson.Null {
			_ = r.refuse("marks.refs must be a list")
		}
		scope = scope.Get("scope")
	}
	switch named := record.MarkScope(scope.Str); {
	case !r.has("marks"):
	case named == record.MarkNone, named == record.MarkAddressed, named == record.MarkAll:
		o.Marks = named
	default:
		_ = r.refuse("marks must be none, addressed or all")
	}
	return o
}

// seat finds the conversation that a command is about, unless its parameters have had a mistake.
func (d *Desk) seat(ctx context.Context, r *request) (store.Seat, error) {
	channel, author := r.text("channelId"), r.text("requesterId")
	if channel == "" && author == "" {
		_ = r.refuse("a channelId or a requesterId is needed, to find the conversation")
	}
	if r.err != nil {
		return store.Seat{}, r.err
	}
	return d.Store.Moves.FindSeat(ctx, r.server, channel, author)
}
