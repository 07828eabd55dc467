// Package tag names the tags of a message that the host itself acts on.
package tag

import "slices"

// Tags of MCPL's core vocabulary, which servers set.
const (
	Addressed      = "chat:addressed"
	Ambient        = "chat:ambient"
	Mention        = "chat:mention"
	Reply          = "chat:reply"
	FromSelf       = "chat:from-self"
	Edited         = "chat:edited"
	Deleted        = "chat:deleted"
	Reaction       = "chat:reaction"
	ReactionRemove = "chat:reaction-remove"
	System         = "chat:system"
)

// Tags that only the host sets. It takes every tag with their prefix off what it is sent.
const (
	HostPrefix = "host:"
	// Admin marks the messages of an admin.
	Admin = HostPrefix + "admin"
	// Command marks what the program itself, through an in-process server, sends as a command with the prefix "/".
	Command = HostPrefix + "command"
	// ContextOnly marks an event that starts no conversation, wakes none and gets no reply, whatever the policy decides.
	ContextOnly = HostPrefix + "context-only"
)

// Any reports whether tags hold one of those wanted.
func Any(tags []string, wanted ...string) bool {
	return slices.ContainsFunc(tags, func(t string) bool { return slices.Contains(wanted, t) })
}

// IsAddressing reports whether a tag says that a message is for the agent, or how.
func IsAddressing(t string) bool { return t == Addressed || t == Mention || t == Reply }

// IsSpeech reports whether an event with these tags is something that its author says.
func IsSpeech(tags []string) bool { return !Any(tags, Deleted, Reaction, ReactionRemove, System) }

// IsChange reports whether an event with these tags is about an earlier message, whose id it may share.
func IsChange(tags []string) bool { return Any(tags, Edited, Deleted, Reaction, ReactionRemove) }
