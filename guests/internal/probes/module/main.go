// A module that does whatever its tool is told, for the tests of the host. rust-module is its twin.
package main

import (
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/guests/module"
)

func init() { module.Register("probe", "1", configure) }

func configure(setup module.Setup) (module.Module, error) {
	m := module.Module{Requires: setup.Config.Strings("requires"), Tools: []module.Tool{{Name: "do", Run: do}}}
	if setup.Config.Bool("timer", false) {
		m.Timer = func(c *module.Call, t module.Timer) error {
			return c.Emit(module.Event{Text: "fired " + t.Name + " " + string(t.Data)})
		}
	}
	if setup.Config.Bool("hooks", false) {
		m.Start = func(c *module.Call) error { return c.Put("started", nil) }
		m.Stop = func(c *module.Call, why module.StopReason) error { return c.Put("stopped", []byte(why)) }
		m.Observe = func(c *module.Call, what module.ObservationKind) error { return c.Put(string(what), []byte(c.Text)) }
		m.BeforeTurn = func(c *module.Call) (string, error) {
			return strings.Join([]string{c.Agent, c.AuthorID, c.AuthorName, c.Text}, " "), nil
		}
		m.Seed = func(_ *module.Call, s module.Spawn) (string, error) {
			return s.Key + " " + strconv.FormatBool(s.Trunk), nil
		}
	}
	if setup.Config.Bool("echo", false) {
		m.Observe = func(c *module.Call, what module.ObservationKind) error {
			return c.Emit(module.Event{Text: string(what)})
		}
		m.BeforeTurn = func(c *module.Call) (string, error) { return "", c.Emit(module.Event{Text: "turn"}) }
	}
	return m, nil
}

func do(c *module.Call, in *module.Input) (string, error) {
	var answers []string
	for _, op := range in.Objects("ops") {
		answer, err := perform(c, op.String("op", ""), op.String("key", ""), op.String("value", ""))
		if err != nil {
			return "", err
		}
		if answer != "" {
			answers = append(answers, answer)
		}
	}
	return strings.Join(answers, "|"), nil
}

var hoard [][]byte

func perform(c *module.Call, op, key, value string) (string, error) {
	switch op {
	case "get":
		got, found, err := c.Get(key)
		if !found {
			return "absent", err
		}
		return string(got), err
	case "put":
		return "", c.Put(key, []byte(value))
	case "append":
		got, _, err := c.Get(key)
		return "", errors.Join(err, c.Put(key, append(got, value...)))
	case "delete":
		return "", c.Delete(key)
	case "list":
		var keys []string
		for entry, err := range c.List(key) {
			if err != nil {
				return "", err
			}
			keys = append(keys, entry.Key)
		}
		return "[" + strings.Join(keys, " ") + "]", nil
	case "timer":
		return "", c.SetTimer(module.Timer{Name: key, At: c.Now.Add(time.Minute), Data: []byte(value)})
	case "cancel":
		return "", c.CancelTimer(key)
	case "place":
		return string(c.Place), nil
	case "emit":
		return "", c.Emit(module.Event{Place: module.Place(key), Text: value, Tags: []string{"probe"}})
	case "fetch":
		r, err := c.Fetch(module.Request{Method: value, URL: key, Headers: []module.Header{{Key: "X-Key", Value: "the guest's"}}})
		return strconv.Itoa(r.Status) + " " + string(r.Body), err
	case "data":
		return "", c.SetPolicyData([]byte(key))
	case "attach":
		c.Attach(key, []byte(value))
		return "", nil
	case "resume":
		return resume(), nil
	case "keep":
		kept = append(kept, c.Text)
		return strings.Join(kept, ""), nil
	case "panic":
		panic(value)
	case "spin":
		for n := 0; n >= 0; n ^= 1 {
		}
	case "hoard":
		for {
			hoard = append(hoard, make([]byte, 1<<20))
		}
	}
	return "", errors.New("failed as asked")
}

func main() {}
