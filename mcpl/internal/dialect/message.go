package dialect

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// Bounds on what one request may decode into, since a few bytes of JSON can stand for a large value.
const (
	maxMessages    = 50_000
	maxBatchWeight = 128 << 20
)

// A Message is a channel message or a push.
type Message struct {
	ID         string // messageId when there is one, or else eventId
	EventID    string
	Variant    string // tells apart the events that share an ID
	ChannelID  string
	RawChannel string // a push's name for its channel in the platform's terms
	Thread     string
	AuthorID   string
	AuthorName string
	Time       time.Time
	Content    []content.Block
	Metadata   json.RawMessage
	FeatureSet string
	Coalesce   *Coalesce
	Flaw       *Flaw // set when the message is to be refused

	tags []string
	kind Kind
}

// A Flaw says what is wrong with a request or a message.
type Flaw struct {
	Field    string
	Reason   string
	Coalesce bool // it is about coalescing
}

func (f *Flaw) Error() string { return f.Field + ": " + f.Reason }

// Weight estimates the memory that the message takes beyond the text that it came from.
func (m *Message) Weight() int { return 512 + 128*len(m.Content) + 32*len(m.tags) }

// Incoming reads the messages of a channels/incoming. A flaw in one spoils only that one.
func Incoming(params gjson.Result) (messages []Message, flaw *Flaw) {
	var array gjson.Result
	eachMember(params, func(name string, value gjson.Result) {
		if name == "messages" && !array.Exists() {
			array = value
		}
	})
	if !array.IsArray() {
		return nil, &Flaw{Field: "messages", Reason: "must be an array"}
	}
	// Messages are large values, so a guess at their number saves much copying.
	messages = make([]Message, 0, min(len(array.Raw)/256, 1024))
	weight := 0
	eachElement(array, func(object gjson.Result) bool {
		messages = append(messages, Message{})
		m := &messages[len(messages)-1]
		m.readIncoming(object)
		if weight += m.Weight(); len(messages) > maxMessages || weight > maxBatchWeight {
			messages, flaw = nil, &Flaw{Field: "messages", Reason: "too many for one request"}
		}
		return flaw == nil
	})
	return messages, flaw
}

func (m *Message) readIncoming(object gjson.Result) {
	var body, coalesce gjson.Result
	eachMember(object, func(name string, value gjson.Result) {
		switch name {
		case "channelId":
			m.ChannelID = word(value)
		case "messageId":
			m.ID = m.id(name, value)
		case "author":
			m.readAuthor(value)
		case "content":
			body = value
		case "metadata":
			m.readMetadata(value, m.readFlag)
		case "coalesce":
			coalesce = value
		default:
			m.readShared(name, value)
		}
	})
	if m.ChannelID == "" {
		m.refuse("channelId", "is required")
	}
	m.readCoalesce(coalesce, false)
	m.readContent("content", body)
	m.ID, m.Variant = cmp.Or(m.ID, m.EventID), m.EventID
	if m.Variant == "" && tag.IsChange(m.tags) { // otherwise it would pass for a retry of the original
		m.Variant = m.changeMark() + fingerprint(m.Content)
	}
}

// Push reads the parameters of a push/event.
func Push(params gjson.Result) (m Message) {
	var body, coalesce gjson.Result
	eachMember(params, func(name string, value gjson.Result) {
		switch name {
		case "featureSet":
			m.FeatureSet = m.id(name, value)
		case "payload":
			body = value.Get("content")
		case "origin":
			m.readMetadata(value, m.readOrigin)
		case "coalesce":
			coalesce = value
		default:
			m.readShared(name, value)
		}
	})
	if m.FeatureSet == "" {
		m.refuse("featureSet", "is required")
	}
	m.readCoalesce(coalesce, true)
	m.readContent("payload.content", body)
	m.recogniseChange()
	m.ID, m.Variant = cmp.Or(m.ID, m.EventID), m.EventID
	if m.Coalesce == nil && m.ID != "" { // servers give two edits of a message the same id
		m.Variant += "#" + m.changeMark() + fingerprint(m.Content)
	}
	return m
}

// changeID matches the event id by which Discord's server names the message that was edited or deleted.
var changeID = regexp.MustCompile(`^(?:[a-z]+_)?(edit|delete)_(.+)$`)

// recogniseChange tags a push that reports an edit or a deletion on a channel with no author and no tags of its own.
func (m *Message) recogniseChange() {
	if m.ID != "" || m.AuthorID != "" || m.Coalesce != nil || m.RawChannel == "" && m.ChannelID == "" {
		return
	}
	var verb string
	if found := changeID.FindStringSubmatch(m.EventID); found != nil {
		verb, m.ID = found[1], found[2]
	}
	switch words := content.JoinText(m.Content); {
	case verb == "edit" || strings.HasPrefix(words, "[message edited]"):
		m.tag(tag.Edited)
	case verb == "delete" || strings.HasPrefix(words, "[message deleted]"):
		m.tag(tag.Deleted)
	}
}

// changeMark tells apart the changes to one message that may have the same content.
func (m *Message) changeMark() string {
	switch {
	case m.has(tag.ReactionRemove):
		return "-" + m.AuthorID + " "
	case m.has(tag.Reaction):
		return "+" + m.AuthorID + " "
	case m.has(tag.Deleted):
		return "deleted "
	}
	return ""
}

// readShared takes the members that mean the same on both lanes.
func (m *Message) readShared(name string, value gjson.Result) {
	switch name {
	case "eventId":
		m.EventID = m.id(name, value)
	case "threadId":
		m.Thread = cmp.Or(word(value), m.Thread)
	case "timestamp":
		m.Time = timestamp(value)
	case "tags":
		m.readTags(value)
	}
}

func (m *Message) readOrigin(name string, value gjson.Result) {
	switch name {
	case "messageId":
		m.ID = word(value)
	case "mcplChannelId":
		m.ChannelID = word(value)
	case "channelId":
		m.RawChannel = word(value)
	case "threadId":
		m.Thread = cmp.Or(word(value), m.Thread)
	case "threadTs", "topic":
		m.Thread = cmp.Or(m.Thread, word(value))
	case "author":
		m.readAuthor(value)
	case "authorId":
		m.AuthorID = word(value)
	case "authorName":
		m.AuthorName = OneLine(value.Str, 256)
	default:
		m.readFlag(name, value)
	}
}

func (m *Message) readAuthor(author gjson.Result) {
	if author.Type == gjson.String {
		m.AuthorName = OneLine(author.Str, 256)
	}
	eachMember(author, func(name string, value gjson.Result) {
		switch name {
		case "id":
			m.AuthorID = word(value)
		case "name":
			m.AuthorName = OneLine(value.Str, 256)
		case "isBot":
			m.readFlag(name, value)
		}
	})
}

func (m *Message) readMetadata(object gjson.Result, read func(string, gjson.Result)) {
	if object.IsObject() && object.Raw != "{}" {
		m.Metadata = json.RawMessage(object.Raw)
		eachMember(object, read)
	}
}

// readContent is the last step of reading a message, and so also checks the length of its ids.
func (m *Message) readContent(field string, value gjson.Result) {
	for _, id := range [...]string{m.ID, m.EventID, m.ChannelID, m.RawChannel, m.Thread, m.AuthorID, m.FeatureSet} {
		if len(id) > maxID {
			m.ID = OneLine(m.ID, maxID)
			m.refuse("id", fmt.Sprintf("an id may have at most %d bytes", maxID))
		}
	}
	if value.Type == gjson.Null && m.Coalesce != nil && m.Coalesce.Retract {
		return
	}
	var err error
	if m.Content, err = Content(value); err != nil {
		m.refuse(field, err.Error())
	}
}

// id reads an id that may be absent, but may not be of a type that would make it seem so.
func (m *Message) id(field string, value gjson.Result) string {
	if value.Type == gjson.JSON || value.IsBool() {
		m.refuse(field, "must be a string")
	}
	return word(value)
}

func (m *Message) refuse(field, reason string) {
	if m.Flaw == nil {
		m.Flaw = &Flaw{Field: field, Reason: reason}
	}
}

// fingerprint is stored with events, so it must stay the same from one release to the next.
func fingerprint(blocks []content.Block) string {
	hash := sha256.New()
	for _, b := range blocks {
		fmt.Fprintf(hash, "%d %d %d %s%s%s", len(b.Text), len(b.URI), len(b.Data), b.Text, b.URI, b.Data)
	}
	return base64.RawURLEncoding.EncodeToString(hash.Sum(nil)[:12])
}
