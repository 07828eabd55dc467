package store

import (
	"slices"
	"strings"
	"sync"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/internal/wake"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

// A Way is how events have come to the journal.
type Way int

// The ways in. Only a server's authors need to be let in.
const (
	FromServer   Way = iota
	FromOperator     // in the name of a server
	FromLocal        // whose authors the program names as it likes, so that pairing gives them no standing
	fromModule
)

// A door judges the events of one batch before they are journalled.
type door struct {
	*tx
	server, module string
	way            Way
	contextOnly    bool // its events are a module's that ask for no answer
	rules          *people.Rules
	since          func() int64 // the last event before the server's endpoint changed, or 0
	standings      map[string]func() people.Standing
	traces         []string // of each event, or nil
}

// An entrant is an event as it is to be journalled.
type entrant struct {
	mcpl.Event
	id       int64
	channel  channelRow
	attached files
	trace    string

	held         bool // it is a stranger's
	aside        bool // it is only context, and no version of a message
	firstMention bool // it is an edit that adds one
}

func newDoor(t *tx, server, module string, way Way) *door {
	return &door{
		tx: t, server: server, module: module, way: way, rules: t.store.people.Load(),
		since: sync.OnceValue(t.Row(`SELECT since FROM endpoints WHERE server = ?`, server).Number), standings: map[string]func() people.Standing{},
	}
}

// standing is the higher of what an author has by the patterns and by pairing.
func (d *door) standing(author string) people.Standing {
	d.askStanding(author)
	return d.standings[author]()
}

// askStanding lets the standings of a batch's authors share a trip.
func (d *door) askStanding(author string) {
	if d.standings[author] != nil {
		return
	}
	byRules := d.rules.Standing(d.server, author)
	if d.standings[author] = func() people.Standing { return byRules }; author != "" && d.way != FromLocal {
		paired := d.Row(`SELECT standing FROM people WHERE server = ? AND author = ?`, d.server, author)
		d.standings[author] = sync.OnceValue(func() people.Standing { return max(byRules, people.Standing(paired.Number())) })
	}
}

// judge gives an event the host's tags, and holds it if it is a stranger's.
func (d *door) judge(e *entrant) {
	if slices.ContainsFunc(e.Tags, isForged) {
		e.Tags = slices.DeleteFunc(slices.Clone(e.Tags), func(t string) bool { return isForged(t) && (t != tag.Command || d.way != FromLocal) })
	}
	if d.contextOnly {
		e.Tags = withTag(e.Tags, tag.ContextOnly)
	}
	if d.way == fromModule || e.Unroutable != "" {
		return
	}
	onChannel := e.channel.ID != ""
	retracts := e.Coalesce != nil && e.Coalesce.Retract
	edit := d.compare(e)
	contextOnly := onChannel && (retracts || !tag.IsSpeech(e.Tags) || edit.answered)
	e.aside = onChannel && tag.Any(e.Tags, tag.Reaction, tag.ReactionRemove, tag.System)

	own := slices.Contains(e.Tags, tag.FromSelf)
	switch {
	case !onChannel || d.way != FromServer || d.admits(e):
	case own || e.AuthorID == "" && e.AuthorName == "" && !edit.ofUnknown:
		contextOnly, e.aside = true, e.aside || !tag.IsChange(e.Tags)
	default:
		e.held = true
	}
	if e.channel.Kind == wasmabi.KindDM && e.AuthorID != "" && !own && d.way == FromServer &&
		(e.channel.peer == "" || tag.IsSpeech(e.Tags) && !wake.FromBot(e.Tags)) {
		setPeer(d.tx, &e.channel, e.AuthorID)
	}
	if contextOnly {
		e.Tags = withTag(e.Tags, tag.ContextOnly)
	}
	if !own && d.standing(e.AuthorID) == people.Admin {
		e.Tags = withTag(e.Tags, tag.Admin)
	}
}

// admits reports whether a server's event on a channel may start and wake conversations.
func (d *door) admits(e *entrant) bool {
	if d.standing(e.AuthorID) != people.Stranger || d.rules.Opens(d.server, e.channel.ID) {
		return true
	}
	return e.AuthorID == "" && e.channel.Kind == wasmabi.KindDM && e.channel.peer != "" && d.standing(e.channel.peer) != people.Stranger
}

func setPeer(t *tx, channel *channelRow, author string) {
	if channel.peer != author {
		channel.peer = author
		t.channels.keep(*channel)
		t.Exec(`UPDATE channels SET peer = ? WHERE id = ?`, author, channel.id)
	}
}

// isForged reports whether a tag would pass for the host's own. Tags are stored as lines, so one may not hold two.
func isForged(t string) bool {
	return len(t) >= len(tag.HostPrefix) && strings.EqualFold(t[:len(tag.HostPrefix)], tag.HostPrefix) || strings.Contains(t, "\n")
}

// withTag returns sorted tags with one more, and leaves them as they are.
func withTag(tags []string, more string) []string {
	at, _ := slices.BinarySearch(tags, more)
	return slices.Insert(slices.Clone(tags), at, more)
}
