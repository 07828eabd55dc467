package config

import (
	"github.com/ganglion-rt/ganglion/internal/glob"
	"github.com/ganglion-rt/ganglion/runtime"
)

func readPeople(root *table) runtime.People {
	t := root.table("people")
	return runtime.People{Allow: t.patterns("allow"), Admins: t.patterns("admins"), Channels: t.patterns("channels")}
}

// patterns reads a list of patterns of the form SERVER/ID. An empty list is not nil, which would stand for the default.
func (t *table) patterns(key string) []string {
	list := t.list(key)
	if list == nil && t.has(key) {
		return []string{}
	}
	for _, pattern := range list {
		if err := glob.CheckQualified(pattern); err != nil {
			t.fail(key, "%v", err)
		}
	}
	return list
}
