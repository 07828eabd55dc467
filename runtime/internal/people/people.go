// Package people says whose messages may reach the policy. It holds the rules and the words of pairing, and keeps
// nothing itself: the store asks it inside the transaction that journals a message.
package people

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/ganglion-rt/ganglion/internal/glob"
)

const (
	// A pairing code is posted at most once in CodePeriod for an author, and CodesPerServer times for a server.
	CodePeriod     = time.Hour
	CodesPerServer = 20
	// A stranger's messages wait so long to be let in, and then only the latest MaxWaiting are routed.
	Patience   = 7 * 24 * time.Hour
	MaxWaiting = 1000
)

// Standing is how far an author is trusted. A higher one includes the lower.
type Standing int

// The standings.
const (
	Stranger Standing = iota
	Admitted
	Admin
)

// Rules are the patterns of a configuration. They are immutable, and the zero Rules admit no one.
type Rules struct{ allow, admins, channels glob.Patterns }

// Compile reports every pattern that could match no one.
func Compile(allow, admins, channels []string) (*Rules, error) {
	var errs []error
	for _, list := range [][]string{allow, admins, channels} {
		for _, pattern := range list {
			if err := glob.CheckQualified(pattern); err != nil {
				errs = append(errs, fmt.Errorf("people: %w", err))
			}
		}
	}
	return &Rules{glob.Compile(allow...), glob.Compile(admins...), glob.Compile(channels...)}, errors.Join(errs...)
}

// Standing is what the patterns give an author, whatever the channel.
func (r *Rules) Standing(server, author string) Standing {
	switch name := server + "/" + author; {
	case author != "" && r.admins.Match(name):
		return Admin
	case r.allow.Match(name): // with no author, only a pattern for the whole server matches
		return Admitted
	}
	return Stranger
}

// Opens reports whether everyone is admitted on a channel.
func (r *Rules) Opens(server, channel string) bool { return r.channels.Match(server + "/" + channel) }

// codeLetters leave out those that are mistaken for one another.
const codeLetters = "23456789ABCDEFGHJKLMNPQRSTUVWXYZ"

// NewCode returns a pairing code. It is no secret: it only names a stranger to the operator.
func NewCode() string {
	code := make([]byte, 8)
	_, _ = rand.Read(code) // it cannot fail
	for i, b := range code {
		code[i] = codeLetters[int(b)%len(codeLetters)]
	}
	return string(code)
}

// Reply is what a stranger is told. It never shows how to become an admin.
func Reply(code string) string {
	return "I only answer people whom my owner has let in. Your pairing code is " + code + ". " +
		"Once my owner runs `ganglion pair " + code + "`, I will answer what you wrote."
}

// Advice is what the operator is told of a stranger who waits.
func Advice(code string) string {
	return fmt.Sprintf("let them in with `ganglion pair %s`, or if it is you, with `ganglion pair --admin %[1]s`", code)
}
