package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/guests/module"
)

// A reminder is a timer that holds its text, and a key of the same name that holds its line in the list.
const (
	reminderPrefix   = "reminder/"
	lastIDKey        = "last-id"
	maxReminderBytes = 4 << 10
	maxReminders     = 100 // on one channel
)

func reminders(module.Setup) (module.Module, error) {
	return module.Module{
		Requires: []string{"state", "timers", "emit"},
		Timer:    remind,
		Tools: []module.Tool{{
			Name:        "set",
			Description: "Be woken in this channel at a later time, with a text of your own. Give either in or at.",
			Schema: `{"type":"object","properties":{"text":{"type":"string"},` +
				`"in":{"type":"string","description":"A delay such as 90s, 1h30m or 2d"},` +
				`"at":{"type":"string","description":"A time with its offset, such as 2030-01-31T09:00:00+01:00"}},` +
				`"required":["text"]}`,
			Run: setReminder,
		}, {
			Name: "list", Description: "List the reminders that are pending here, soonest first.", Run: listReminders,
		}, {
			Name:        "cancel",
			Description: "Cancel a pending reminder.",
			Schema:      `{"type":"object","properties":{"id":{"type":"integer"}},"required":["id"]}`,
			Run:         cancelReminder,
		}},
	}, nil
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func dueTime(c *module.Call, in *module.Input) (time.Time, error) {
	if in.Has("in") == in.Has("at") {
		return time.Time{}, errors.New("give either in or at")
	}
	if in.Has("in") {
		return c.Now.Add(in.Duration("in", 0)), nil
	}
	at, err := time.Parse(time.RFC3339, in.String("at", ""))
	switch {
	case err != nil:
		return at, errors.New("at must be a time with its offset, such as " + stamp(c.Now))
	case at.Before(c.Now.Add(-time.Minute)):
		return at, errors.New("that time has passed: it is now " + stamp(c.Now))
	}
	return at, nil
}

func setReminder(c *module.Call, in *module.Input) (string, error) {
	text := in.String("text", "")
	if strings.TrimSpace(text) == "" || len(text) > maxReminderBytes {
		return "", errors.New("text must have 1 to " + strconv.Itoa(maxReminderBytes) + " bytes")
	}
	at, err := dueTime(c, in)
	if err != nil {
		return "", err
	}
	lines, err := pending(c)
	if err != nil {
		return "", err
	}
	if len(lines) >= maxReminders {
		return "", errors.New(strconv.Itoa(maxReminders) + " reminders are pending here: cancel one first")
	}
	last, _, err := c.Get(lastIDKey)
	if err != nil {
		return "", err
	}
	n, _ := strconv.Atoi(string(last)) // 0 before the first
	id := strconv.Itoa(n + 1)
	return "Reminder " + id + " is set for " + stamp(at) + ".", errors.Join(
		c.Put(lastIDKey, []byte(id)),
		c.Put(reminderPrefix+id, []byte(stamp(at)+" (id "+id+") "+excerpt(text))),
		c.SetTimer(module.Timer{Name: reminderPrefix + id, At: at, Data: []byte(text)}),
	)
}

// pending leaves out what is long overdue. Such a line has lost its timer, because the module was removed for a time.
func pending(c *module.Call) ([]string, error) {
	var lines []string
	overdue := stamp(c.Now.Add(-time.Hour))
	for entry, err := range c.List(reminderPrefix) {
		if err == nil && string(entry.Value) < overdue {
			err = c.Delete(entry.Key)
		} else {
			lines = append(lines, string(entry.Value))
		}
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(lines)
	return lines, nil
}

func listReminders(c *module.Call, _ *module.Input) (string, error) {
	lines, err := pending(c)
	if len(lines) == 0 {
		return "No reminders are pending.", err
	}
	return strings.Join(lines, "\n"), err
}

func cancelReminder(c *module.Call, in *module.Input) (string, error) {
	in.Require("id")
	id := strconv.Itoa(in.Int("id", 0))
	_, found, err := c.Get(reminderPrefix + id)
	switch {
	case err != nil:
		return "", err
	case !found:
		return "", errors.New("no reminder " + id + " is pending here")
	}
	return "Reminder " + id + " is cancelled.", errors.Join(c.Delete(reminderPrefix+id), c.CancelTimer(reminderPrefix+id))
}

func remind(c *module.Call, t module.Timer) error {
	text := "Reminder: " + string(t.Data)
	if c.Now.Sub(t.At) > time.Minute {
		text += "\n(It was due at " + stamp(t.At) + ".)"
	}
	return errors.Join(c.Delete(t.Name), c.Emit(module.Event{Text: text}))
}
