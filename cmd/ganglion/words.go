package main

import (
	"cmp"
	"fmt"
	"os/user"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/record"
)

// channelName is the form in which commands also take a channel.
func channelName(c record.Channel) string {
	if c.ID == "" {
		return c.Server
	}
	return c.Server + "/" + c.ID
}

func conversationPlace(c record.Conversation) string {
	switch len(c.Channels) {
	case 0:
		return "(" + string(c.Scope) + ")"
	case 1:
		return channelName(c.Channels[0])
	}
	return fmt.Sprintf("%s and %d more", channelName(c.Channels[0]), len(c.Channels)-1)
}

func count[N int | int64](n N, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprintf("%d %s", n, many)
}

func timestamp(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format(time.DateTime)
}

// span gives a duration in its largest unit.
func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%ds", int(max(d, 0).Seconds()))
	case d < time.Hour:
		return fmt.Sprintf("%dm", int(d.Minutes()))
	case d < 48*time.Hour:
		return fmt.Sprintf("%dh", int(d.Hours()))
	}
	return fmt.Sprintf("%dd", int(d.Hours()/24))
}

func ago(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return span(time.Since(t)) + " ago"
}

func list(items []string) string { return cmp.Or(strings.Join(items, ", "), "-") }

func policyName(p record.Policy) string {
	return fmt.Sprintf("%s (%s, %.8s)", strings.TrimSpace(p.Name+" "+p.Version), p.File, p.Hash)
}

// orEmpty never returns nil, which JSON would print as null.
func orEmpty[T any](items []T) []T { return append([]T{}, items...) }

// operator names whoever runs a command, for the record.
func operator() string {
	if me, err := user.Current(); err == nil {
		return "operator " + me.Username
	}
	return ""
}
