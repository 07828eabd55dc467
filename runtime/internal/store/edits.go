package store

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// repeatMark follows the variant of a change that restores an earlier version, to tell it from a retry of that one.
const repeatMark = "\x1f"

// isVersion leaves out the rows of journal j that share a message's id without being that message.
const isVersion = `j.unroutable IS NULL AND NOT instr(coalesce(j.tags, ''), 'chat:reaction') AND NOT instr(coalesce(j.tags, ''), 'chat:system')`

// latestWith selects the latest row of journal j that has the message id ?1 on the channel ?2, and meets a condition.
// It looks back no further than that row, however many edits and reactions came before.
func latestWith(condition string) string {
	const ofMessage = ` WHERE message_id = ?1 AND channel = ?2 AND `
	return `max(coalesce((SELECT id FROM journal j INDEXED BY journal_variants` + ofMessage + `variant <> '' AND ` + condition + `
		ORDER BY id DESC LIMIT 1), 0), coalesce((SELECT id FROM journal j` + ofMessage + `variant = '' AND ` + condition + `), 0))`
}

var (
	latestVersion = latestWith(isVersion)
	latestMention = latestWith(isVersion + ` AND instr(tags, '` + tag.Addressed + `')`)
	latestUnnamed = latestWith(`event_id IS NULL AND unroutable IS NULL`)
)

// An edit is what the earlier versions of a message say about a new one.
type edit struct {
	answered  bool // an earlier version has had the message's one chance of an answer
	ofUnknown bool // it changes a message whose author is not stored, so no one knows whose words it holds
}

// A version is a stored event of a message.
type version struct {
	id                           int64
	thread, authorID, authorName string
	tags                         []string
	held, erased                 bool
}

// compare relates an event to the earlier versions of its message, from which it takes what it leaves out.
func (d *door) compare(e *entrant) edit {
	change := tag.IsChange(e.Tags)
	if e.ID == "" || e.channel.ID == "" || e.Variant == "" && !change {
		return edit{}
	}
	d.keepMessageID(e)
	if change && e.Coalesce == nil {
		d.keepApartFromRetries(e)
	}
	if tag.Any(e.Tags, tag.Reaction, tag.ReactionRemove, tag.System) {
		return edit{}
	}
	edited, addressed := slices.Contains(e.Tags, tag.Edited), slices.Contains(e.Tags, tag.Addressed)
	latest, found := d.latestVersion(e)
	if !found || latest.id <= d.since() && !change {
		return edit{answered: edited && !addressed, ofUnknown: edited || change && e.Coalesce == nil}
	} else if latest.erased && change {
		return edit{answered: true, ofUnknown: true}
	}
	e.Thread = cmp.Or(e.Thread, latest.thread)
	anonymous := e.AuthorID == "" && (e.AuthorName == "" || e.AuthorName == latest.authorName)
	if anonymous || e.AuthorID != "" && latest.authorID != "" && d.standing(e.AuthorID) >= d.standing(latest.authorID) { // no editor borrows a standing
		e.AuthorID, e.AuthorName = latest.authorID, latest.authorName
	}
	ofUnknown := latest.held || latest.erased
	e.firstMention = addressed && d.Number(`SELECT `+latestMention, e.ID, e.channel.id) == 0
	switch {
	case e.firstMention:
		return edit{ofUnknown: ofUnknown}
	case e.Coalesce != nil && d.Number(`SELECT 1 FROM versions WHERE event = ? AND state <> 'closed'`, latest.id) == 1:
		// It takes the place of that one, unread. A bare edit says nothing of whom the message is for.
		if edited && !addressed && !slices.Contains(e.Tags, tag.Ambient) {
			for _, t := range latest.tags {
				if tag.IsAddressing(t) {
					e.Tags = withTag(e.Tags, t)
				}
			}
		}
		return edit{answered: slices.Contains(latest.tags, tag.ContextOnly), ofUnknown: ofUnknown}
	}
	// A push with no id of a message is news each time that its content differs.
	return edit{answered: edited || e.ID != e.EventID, ofUnknown: ofUnknown}
}

func (d *door) latestVersion(e *entrant) (v version, found bool) {
	var tags string
	found = d.Row(`SELECT id, thread, author_id, author_name, tags, held, erased FROM journal WHERE id = `+latestVersion, e.ID, e.channel.id)(
		&v.id, orEmpty(&v.thread), orEmpty(&v.authorID), orEmpty(&v.authorName), orEmpty(&tags), &v.held, &v.erased)
	v.tags = splitTags(tags)
	return v, found
}

// keepMessageID gives a coalesced push that names no message the id of the one that its subject is.
func (d *door) keepMessageID(e *entrant) {
	if e.Coalesce == nil || e.ID != e.EventID {
		return
	}
	var id string
	if !d.Row(`SELECT message_id FROM journal WHERE event_id = ? AND channel = ?`, e.EventID, e.channel.id)(orEmpty(&id)) {
		d.Row(`SELECT iif(j.event_id IS NULL OR j.channel <> ?, NULL, j.message_id) FROM subjects s
			JOIN versions v ON v.subject = s.id JOIN journal j ON j.id = v.event
			WHERE s.server = ? AND s.name = ? ORDER BY v.event DESC LIMIT 1`, e.channel.id, d.server, d.subject(e))(orEmpty(&id))
	}
	e.ID = cmp.Or(id, e.ID)
}

// keepApartFromRetries sets the variant of a change that has no id of its own, so that it is a retry only of the latest
// version. An edit that changes nothing, as for a link's preview, is one too.
func (d *door) keepApartFromRetries(e *entrant) {
	var variant, text, tags string
	var plain bool
	if slices.Contains(e.Tags, tag.Edited) && d.Row(`SELECT variant, text, tags, blocks IS NULL AND erased = 0 FROM journal
		WHERE id = `+latestVersion, e.ID, e.channel.id)(
		&variant, orEmpty(&text), orEmpty(&tags), &plain) && plain && len(e.Content) == 1 && text == content.JoinText(e.Content) &&
		slices.Contains(splitTags(tags), tag.Addressed) == slices.Contains(e.Tags, tag.Addressed) {
		e.Variant = variant
		return
	}
	var found bool
	if e.EventID == "" || e.EventID == e.ID {
		found = d.Row(`SELECT variant FROM journal WHERE id = `+latestUnnamed, e.ID, e.channel.id)(&variant)
	} else {
		found = d.Row(`SELECT variant FROM journal INDEXED BY journal_event WHERE event_id = ? AND message_id = ? AND channel = ?
			AND unroutable IS NULL ORDER BY id DESC LIMIT 1`, e.EventID, e.ID, e.channel.id)(&variant)
	}
	if !found {
		return
	}
	if first, _, _ := strings.Cut(variant, repeatMark); first == e.Variant {
		e.Variant = variant
	} else {
		e.Variant += repeatMark + strconv.FormatInt(e.id, 10)
	}
}
