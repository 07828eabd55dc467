package main

import (
	"strings"

	"github.com/ganglion-rt/ganglion/guests/policy"
)

// maxCommandBytes spares longer messages the search for a command.
const maxCommandBytes = 256

// prefix returns what begins a command in this message, or "" if it can hold none.
func (s *settings) prefix(e *policy.Event) string {
	if e.Tagged(policy.TagCommand) {
		return "/"
	}
	return s.commands
}

// command returns the name of the command that is all of a person's message, but for mentions, or "".
func (s *settings) command(e *policy.Event) string {
	prefix, text := s.prefix(e), e.Message.Text
	if prefix == "" || len(text) > maxCommandBytes || len(e.Message.Attachments) > 0 ||
		e.Message.Module != "" || e.FromSelf() || e.Tagged(policy.TagFromBot) {
		return ""
	}
	found := ""
	for i, word := range strings.Fields(text) {
		switch name := commandIn(word, prefix, e.Addressed()); {
		case name != "" && found == "":
			found = name
		case e.Addressed() && (word[0] == '@' || strings.HasPrefix(word, "<@")):
		case i == 0 && e.Tagged("chat:mention") && strings.HasSuffix(word, ":"): // as Matrix and IRC write a mention
		default:
			return ""
		}
	}
	return found
}

func commandIn(word, prefix string, addressed bool) string {
	if len(word) <= len(prefix) || !strings.EqualFold(word[:len(prefix)], prefix) {
		return ""
	}
	word = word[len(prefix):]
	if addressed {
		word, _, _ = strings.Cut(word, "@") // as in Telegram's /stop@name
	}
	for _, name := range [...]string{"stop", "new", "undo", "help"} {
		if strings.EqualFold(word, name) {
			return name
		}
	}
	return ""
}

// obey carries out a command on the conversation at key.
func (s *settings) obey(e *policy.Event, name, key, agent string) policy.Decision {
	d, p := policy.Because("the command "+name), s.prefix(e)
	private := e.Channel.Kind == policy.KindDM && !strings.HasPrefix(key, sharedPrefix)
	switch {
	case name == "help":
		return d.Reply("Commands: " + p + "stop ends the running turn, " + p + "new starts afresh, " + p + "undo takes back the last turn, and " +
			p + "help shows this. Outside a direct message, " + p + "new and " + p + "undo are for admins.")
	case name == "stop":
		return d.Abort(key, true)
	case !private && !e.Tagged(policy.TagAdmin) && !e.Tagged(policy.TagCommand):
		d.Reason += ", from someone who is not an admin"
		return d.Reply("Only an admin can use " + p + name + " here.")
	case name == "undo":
		return d.Undo(key, 1, true)
	}
	if _, bound := e.Binding(key); bound {
		d = d.Abort(key, false).Stop(key, "")
	} else if s.carryOver { // an empty generation comes between the last one's note and the next
		d = s.spawnPlain(d, key, agent).Stop(key, "")
	}
	return d.Reply("Starting afresh.")
}
