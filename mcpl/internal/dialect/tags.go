package dialect

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	maxTags   = 256
	maxTagLen = 256
)

const (
	tagAddressed = "chat:addressed"
	tagAmbient   = "chat:ambient"
	tagDM        = "chat:dm"
	tagFromBot   = "chat:from-bot"
	tagGroup     = "chat:group"
	tagMention   = "chat:mention"
	tagPrivate   = "chat:private"
	tagReply     = "chat:reply"
)

// usualTags are on nearly every message, and are shared rather than copied.
var usualTags = []string{tagAmbient, "chat:from-human", tagAddressed, tagMention, tagDM, tagPrivate, tagFromBot, tagReply}

// readTags takes a server's own tags. A word without a namespace is not a tag.
func (m *Message) readTags(array gjson.Result) {
	m.tags = slices.Grow(m.tags, 4)
	eachElement(array, func(tag gjson.Result) bool {
		if i := slices.Index(usualTags, tag.Str); i >= 0 {
			m.tags = append(m.tags, usualTags[i])
		} else if strings.Contains(tag.Str, ":") && len(tag.Str) <= maxTagLen {
			m.tags = append(m.tags, word(tag))
		}
		if tag.Str == tagDM {
			m.kind = max(m.kind, KindDM)
		}
		return len(m.tags) < maxTags
	})
}

// readFlag takes one member of a message's metadata or a push's origin, where older servers say what tags now do.
func (m *Message) readFlag(name string, value gjson.Result) {
	m.kind = max(m.kind, kindOf(name, value))
	if value.Type != gjson.True {
		return
	}
	switch name {
	case "mentioned", "isMention":
		m.tag(tagMention)
	case "isReplyToBot":
		m.tag(tagReply)
	case "isBot":
		m.tag(tagFromBot)
	case "isPrivate": // on a descriptor the same word marks a private channel, so it counts only here
		m.kind = max(m.kind, KindDM)
	}
}

func (m *Message) tag(tag string) {
	if !m.has(tag) {
		m.tags = append(m.tags, tag)
	}
}

func (m *Message) has(tag string) bool { return slices.Contains(m.tags, tag) }

func (m *Message) untag(tag string) {
	m.tags = slices.DeleteFunc(m.tags, func(t string) bool { return t == tag })
}

// Classify settles the kind of the message's channel, given what its descriptor says, and returns the message's tags
// with everything that they imply, sorted. It is called once.
func (m *Message) Classify(described Kind) (Kind, []string) {
	kind := max(m.kind, described)
	switch kind {
	case KindDM:
		m.tags = append(m.tags, tagDM)
	case KindGroupDM:
		if m.has(tagDM) { // it is wrong here, and so is what the server derived from it
			m.untag(tagDM)
			m.untag(tagAddressed)
		}
		m.tags = append(m.tags, tagGroup, tagPrivate)
	}
	return kind, Expand(m.tags)
}

// Expand adds what the core tags imply, and returns the tags sorted and without repeats. It reuses the slice.
func Expand(tags []string) []string {
	m := Message{tags: tags}
	if m.has(tagDM) {
		m.tag(tagPrivate)
	}
	if m.has(tagDM) || m.has(tagMention) || m.has(tagReply) {
		m.tag(tagAddressed)
	}
	if m.has(tagAddressed) {
		m.untag(tagAmbient)
	}
	slices.Sort(m.tags)
	return slices.Compact(m.tags)
}
