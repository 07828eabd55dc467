package main

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ganglion-rt/ganglion/guests/module"
)

const (
	notePrefix   = "note/"
	maxNameBytes = 200
	maxNoteBytes = 64 << 10
	maxMatches   = 50
	excerptRunes = 120
)

func notes(module.Setup) (module.Module, error) {
	const named = `{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}`
	return module.Module{
		Requires: []string{"state"},
		Tools: []module.Tool{{
			Name:        "save",
			Description: "Save a note under a name, replacing any note of that name. Notes outlast this conversation.",
			Schema: `{"type":"object","properties":{"name":{"type":"string"},"text":{"type":"string"}},` +
				`"required":["name","text"]}`,
			Run: saveNote,
		}, {
			Name: "read", Description: "Read the note of a name.", Schema: named, Run: readNote,
		}, {
			Name:        "search",
			Description: "Find the notes whose name or text has every word of a query. With no query, list the notes.",
			Schema:      `{"type":"object","properties":{"query":{"type":"string"}}}`,
			Run:         searchNotes,
		}, {
			Name: "delete", Description: "Delete the note of a name.", Schema: named, Run: deleteNote,
		}},
	}, nil
}

func noteName(in *module.Input) (string, error) {
	name := strings.TrimSpace(in.String("name", ""))
	if name == "" || len(name) > maxNameBytes || strings.ContainsFunc(name, unicode.IsControl) {
		return "", errors.New("name must be one line of 1 to " + strconv.Itoa(maxNameBytes) + " bytes")
	}
	return name, nil
}

func saveNote(c *module.Call, in *module.Input) (string, error) {
	in.Require("text")
	text := in.String("text", "")
	if len(text) > maxNoteBytes {
		in.Reject("text", "must be at most "+strconv.Itoa(maxNoteBytes)+" bytes")
	}
	name, err := noteName(in)
	if err != nil {
		return "", err
	}
	return "Saved " + strconv.Quote(name) + ".", c.Put(notePrefix+name, []byte(text))
}

func findNote(c *module.Call, in *module.Input) (name, text string, err error) {
	if name, err = noteName(in); err != nil {
		return "", "", err
	}
	value, found, err := c.Get(notePrefix + name)
	if err == nil && !found {
		err = errors.New("there is no note named " + strconv.Quote(name))
	}
	return name, string(value), err
}

func readNote(c *module.Call, in *module.Input) (string, error) {
	_, text, err := findNote(c, in)
	if text == "" {
		text = "The note is empty."
	}
	return text, err
}

func deleteNote(c *module.Call, in *module.Input) (string, error) {
	name, _, err := findNote(c, in)
	if err != nil {
		return "", err
	}
	return "Deleted " + strconv.Quote(name) + ".", c.Delete(notePrefix + name)
}

func searchNotes(c *module.Call, in *module.Input) (string, error) {
	words := strings.Fields(strings.ToLower(in.String("query", "")))
	var lines []string
	for note, err := range c.List(notePrefix) {
		if err != nil {
			return "", err
		}
		name, text := strings.TrimPrefix(note.Key, notePrefix), string(note.Value)
		if len(words) > 0 {
			searched := strings.ToLower(name + "\n" + text)
			if slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(searched, word) }) {
				continue
			}
		}
		if len(lines) == maxMatches {
			lines = append(lines, "There are more: narrow the query.")
			break
		}
		lines = append(lines, name+": "+excerpt(text))
	}
	if len(lines) == 0 {
		return "No notes match.", nil
	}
	return strings.Join(lines, "\n"), nil
}

func excerpt(text string) string {
	runes := 0
	for at := range text {
		if runes++; runes > excerptRunes {
			text = text[:at] + "…"
			break
		}
	}
	return strings.Join(strings.Fields(text), " ")
}
