// Package kit makes an MCPL server of a chat platform. It speaks the protocol, keeps cursors, paces and splits posts,
// and bounds downloads, so that a platform's package holds only what is particular to that platform.
package kit

import (
	"context"
	"fmt"
	"io"
	"time"
)

// A Definition describes a platform before anyone has logged in to it.
type Definition struct {
	Name      string     // also the type of its channels
	Variables []Variable // those that must be set
	Guide     string     // how to make the bot, for a person at a terminal
	// Login checks the credentials, and starts nothing that outlives it. Wrong ones are a [Refusal].
	Login func(ctx context.Context, getenv func(string) string) (Bot, error)

	PostLimit int           // the UTF-16 units of Markdown that one post may have
	PostGap   time.Duration // the least time between two posts to one channel
	SendsOnce bool          // the platform takes [Post.Key], so a post in doubt can be sent again
}

// A Variable is one of a server's environment.
type Variable struct {
	Name   string
	About  string // a noun phrase, such as "the token from @BotFather"
	Secret bool
}

// A Bot is an account that has logged in. Its methods are called concurrently. Each may fail with a [Refusal] or with
// [Limited]; any other error may pass by itself.
type Bot interface {
	Self() Author
	// Listen catches up from its cursors, and then delivers what happens until ctx ends. It moves a cursor only after
	// [Host.Deliver] has returned. After a [Refusal] the server exits; after another error Listen is called again.
	Listen(ctx context.Context, host *Host) error
	// Post posts Markdown in the platform's own markup, so that it cannot ping everyone.
	Post(ctx context.Context, p Post) (messageID string, err error)
	Typing(ctx context.Context, channel, thread string) error
	React(ctx context.Context, r Reaction) error
}

// Kind says who can be in a channel.
type Kind string

// The kinds of channel.
const (
	Group       Kind = "channel"
	Direct      Kind = "dm"
	GroupDirect Kind = "group_dm"
)

// A Channel is a place on the platform, under the platform's own id.
type Channel struct {
	ID    string
	Label string
	Kind  Kind
}

// An Author is an account, under the platform's own id.
type Author struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Bot  bool   `json:"isBot,omitempty"`
}

// Change says what happened to a message.
type Change int

// What can happen to a message.
const (
	Written Change = iota
	Edited
	Deleted
)

// A Message is something that was said, or a change to it. The bot's own are left out by [Host.Deliver].
type Message struct {
	Channel Channel
	ID      string // the same for each of its changes
	Change  Change
	Version string // tells its edits apart, and is the same when one is delivered again
	Thread  string
	ReplyTo string // the message that it quotes
	Author  Author
	Time    time.Time
	Text    string
	Files   []File

	MentionsBot  bool
	RepliesToBot bool
	Notice       bool // it must never be answered
}

// A File is an attachment. It is opened only if its content is wanted.
type File struct {
	Name string
	Type string // its media type, if that is known
	Size int64  // 0 if that is not known
	Open func(ctx context.Context) (io.ReadCloser, error)
}

// A Post is one message for the platform, within its limit.
type Post struct {
	Key      string // 24 letters and digits, which are the same when the post is sent again
	Channel  string
	Thread   string
	Markdown string
}

// A Reaction adds the bot's emoji to a message, or takes it off. Doing either twice is no error.
type Reaction struct {
	Channel string
	Message string
	Emoji   string
	Remove  bool
}

// A Refusal is a failure that trying again cannot mend, such as a bad token or a missing permission. It says what to do.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Refusef formats a [Refusal].
func Refusef(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Limited says that the platform did nothing, and wants this much time before the next try.
type Limited time.Duration

func (l Limited) Error() string {
	return fmt.Sprintf("the platform's rate limit asks for a wait of %s", time.Duration(l))
}
