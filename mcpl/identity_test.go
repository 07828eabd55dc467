package mcpl

import "testing"

func TestAServerThatNamesItsEndpointKeepsItWhenItMoves(t *testing.T) {
	here, there := Server{Command: "/a/ganglion", Args: []string{"/a/state"}}, Server{Command: "/b/ganglion", Args: []string{"/b/state"}}
	same(t, here.identity() == there.identity(), false)
	here.Endpoint, there.Endpoint = "builtin telegram", "builtin telegram"
	same(t, here.identity(), there.identity())
}
