package mcpl

import (
	"context"
	"encoding/json"

	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
)

// cursorPage is how many cursors one answer lists.
const cursorPage = 500

// A CursorStore keeps servers' places on their platforms, so that another machine can go on from there. Its errors are
// final, but for [ErrBusy].
type CursorStore interface {
	// SetCursors stores all of them or none. An empty value deletes its key.
	SetCursors(ctx context.Context, server string, cursors map[string]string) error
	// Cursors returns the first of those whose keys sort after one.
	Cursors(ctx context.Context, server, after string, limit int) (map[string]string, error)
}

func denyCursors(store CursorStore) func(*settings) *jsonrpc.Error {
	return func(s *settings) *jsonrpc.Error {
		if s.KeepCursors && store != nil {
			return nil
		}
		return &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "Method not found"}
	}
}

// answerCursors answers ganglion/cursors.
func answerCursors(store CursorStore) commandFunc {
	return func(ctx context.Context, server string, params json.RawMessage) (json.RawMessage, error) {
		var request dialect.CursorRequest
		var result dialect.CursorResult
		err := json.Unmarshal(params, &request)
		switch {
		case err != nil:
		case request.Set != nil:
			err = store.SetCursors(ctx, server, request.Set)
		default:
			result.Cursors, err = store.Cursors(ctx, server, request.After, cursorPage)
		}
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}
}
