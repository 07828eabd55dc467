// A module: a to-do list for each channel, which the agent sees at every turn.
package main

import (
	"strings"

	"github.com/ganglion-rt/ganglion/guests/module"
)

func init() { module.Register("starter", "1", configure) }

// configure runs once on each instance. Read your [modules.NAME.config] here, from setup.Config.
func configure(setup module.Setup) (module.Module, error) {
	return module.Module{
		Requires: []string{"state"},
		Tools: []module.Tool{{
			Name:        "add",
			Description: "Add an item to this channel's to-do list.",
			Schema:      `{"type":"object","properties":{"item":{"type":"string"}},"required":["item"]}`,
			Run:         add,
		}},
		BeforeTurn: show,
	}, nil
}

const prefix = "todo/"

func add(c *module.Call, in *module.Input) (string, error) {
	in.Require("item")
	return "Added.", c.Put(prefix+in.String("item", ""), nil)
}

func show(c *module.Call) (string, error) {
	var items []string
	for entry, err := range c.List(prefix) {
		if err != nil {
			return "", err
		}
		items = append(items, strings.TrimPrefix(entry.Key, prefix))
	}
	if len(items) == 0 {
		return "", nil
	}
	return "To do: " + strings.Join(items, "; "), nil
}

func main() {} // never runs
