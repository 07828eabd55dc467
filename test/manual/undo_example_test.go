package manual_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func Example_undo() {
	ctx, conversation := context.Background(), int64(1)
	ctx = runtime.WithActor(ctx, "support/ticket-7") // who asks, for explain
	move, err := rt.Undo(ctx, conversation, 1, runtime.MoveOptions{Marks: record.MarkAddressed})
	if errors.Is(err, record.ErrBusy) {
		return // a turn is running
	}
	fmt.Println("these stay done:", move.Tools)

	_, err = rt.Redo(ctx, conversation)
	must(err)
	_, err = rt.RetractMarks(ctx, move.Batch)
	must(err)
}

func Example_branches() {
	ctx, conversation := context.Background(), int64(1)
	records, err := rt.Records()
	must(err)
	branches, err := records.Branches(ctx, conversation)
	must(err)
	if first := branches[0]; !first.Present {
		_, err = rt.Checkout(ctx, conversation, first.Number)
		must(err)
	}
}

func Example_hide() {
	ctx := context.Background()
	_, err := rt.Hide(ctx, runtime.HideTarget{Message: "m-42"}, runtime.MoveOptions{Marks: record.MarkAll})
	must(err)
	records, err := rt.Records()
	must(err)
	stories, err := records.Explain(ctx, "m-42")
	must(err)
	fmt.Println(stories[0].Moves[0].By)

	requests, err := records.MarkRequests(ctx)
	must(err)
	for _, request := range requests {
		_, err = rt.CancelMarks(ctx, request.ID)
		must(err)
	}
}
