// Package kittest is the suite that every built-in server passes, against a stand-in for its platform.
package kittest

import "time"

// Said is what a person says in a [World].
type Said struct {
	Direct  bool   // in the direct channel, and not in the group
	Mention bool   // with the platform's own mention of the bot
	Thread  string // as [World.Thread] gave it
	ReplyTo string // a message's id
	Text    string
	File    *Attachment
}

// An Attachment is a file that a person sends.
type Attachment struct {
	Name, Type string
	Data       []byte
}

// Seen is a post of the bot's, as a reader sees it.
type Seen struct {
	Channel, Thread string
	Text            string   // without markup
	Bold, Code      []string // the runs that are shown so
	PingsAll        bool
	At              time.Time
}

// A World is a platform with a bot, a person, a group that both are in, and a direct channel between them. It keeps
// what is said while the bot is away as the real platform does.
type World interface {
	// Env returns the server's variables.
	Env() map[string]string
	Person() (id string)
	Channel(direct bool) (id string)
	// Thread begins a thread in the group, at a message. Where threads are channels, channel is its own and thread is "".
	// [Said.Thread] is then the channel.
	Thread(head string) (channel, thread string)

	Say(Said) (id string)
	Edit(id, text string)
	Delete(id string)

	Posts() []Seen
	Reactions(message string) (emoji []string)
	Typed(channel string) bool

	// Limit has the next post refused by the rate limit, with this wait.
	Limit(wait time.Duration)
	// Forbid takes away the permission to post in the group.
	Forbid()
}

// Lacks names what a platform does not give to a bot.
type Lacks struct{ Deletions, Quotes, Typing bool }
