package dialect

// CursorsMethod is the request by which a server keeps its cursors with the host. It is Ganglion's own.
const CursorsMethod = "ganglion/cursors"

// A CursorRequest stores cursors, or without Set asks for those after a key.
type CursorRequest struct {
	Set   map[string]string `json:"set,omitempty"`
	After string            `json:"after,omitempty"`
}

// A CursorResult is a page of cursors. An empty one is the last.
type CursorResult struct {
	Cursors map[string]string `json:"cursors,omitempty"`
}
