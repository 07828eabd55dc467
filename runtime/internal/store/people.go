package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/internal/tag"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// maxPeople bounds a list of people.
const maxPeople = 10_000

// People is the part of a store that says who is let in.
type People struct{ s *Store }

// giveCode lists a stranger who has addressed the agent, and returns their code and when it was last posted. For any
// other message it returns no code.
func giveCode(t *tx, server, author, name string, tags []string) (code string, toldMS int64) {
	if author == "" || !slices.Contains(tags, tag.Addressed) || slices.Contains(tags, tag.ContextOnly) {
		return "", 0
	}
	t.Exec(`DELETE FROM people WHERE (server, author) IN (
		SELECT server, author FROM people WHERE standing = 0 AND since_ms < ? LIMIT 16)`, t.nowMS-people.Patience.Milliseconds())
	t.Row(`INSERT INTO people (server, author, name, code, since_ms) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (server, author) DO UPDATE SET name = excluded.name, since_ms = excluded.since_ms, code = coalesce(people.code, excluded.code)
		RETURNING code, told_ms`, server, author, text.Clip(name, maxField), people.NewCode(), t.nowMS)(&code, &toldMS)
	return code, toldMS
}

// offerPairing posts a stranger's code, unless too many have been posted.
func (d *door) offerPairing(e *entrant) {
	code, toldMS := giveCode(d.tx, d.server, e.AuthorID, e.AuthorName, e.Tags)
	fromMS := d.nowMS - people.CodePeriod.Milliseconds()
	if code == "" || toldMS > fromMS && toldMS <= d.nowMS || d.Number(`SELECT count(*) FROM people WHERE server = ? AND told_ms > ? AND told_ms <= ?`,
		d.server, fromMS, d.nowMS) >= people.CodesPerServer {
		return
	}
	d.Exec(`UPDATE people SET told_ms = ? WHERE server = ? AND author = ?`, d.nowMS, d.server, e.AuthorID)
	d.post(outgoing{channel: e.channel.id, thread: e.Thread, text: people.Reply(code)})
	d.emit(trace.Event{
		Kind: trace.StrangerWaits, Server: d.server, Channel: e.channel.ID, MessageID: e.ID,
		AuthorID: e.AuthorID, AuthorName: e.AuthorName, Reason: people.Advice(code),
	})
}

// dropDeleted sees to it that pairing routes no version of a waiting message that an event deletes.
func (d *door) dropDeleted(e *entrant) {
	if e.ID != "" && e.Unroutable == "" && slices.Contains(e.Tags, tag.Deleted) {
		d.Exec(`UPDATE journal AS j SET unroutable = ? WHERE message_id = ? AND channel = ? AND held AND id < ? AND `+isVersion+`
			AND NOT instr(coalesce(j.tags, ''), ?)`, cause.Cause{Code: cause.Deleted}.String(), e.ID, e.channel.id, e.id, tag.Deleted)
	}
}

// A heldRow is a message that waits for its author to be let in.
type heldRow struct {
	id      int64
	channel int64
	name    string // of the channel
	tags    string
	admin   bool
}

// heldOf selects from journal j the messages that wait for the author ?2 of the server ?1, and came after ?3.
const heldOf = `FROM journal j CROSS JOIN channels c ON c.id = j.channel
	WHERE j.held = 1 AND j.author_id = ?2 AND c.server = ?1 AND j.accepted_ms > ?3 AND j.erased = 0 AND j.unroutable IS NULL`

// admissible returns those of an author's waiting messages that would be admitted now.
func (d *door) admissible(author string) (rows []heldRow) {
	standing := d.standing(author)
	for row := range d.Rows(`SELECT j.id, c.id, c.name, j.tags `+heldOf+` ORDER BY j.id DESC LIMIT ?4`,
		d.server, author, d.nowMS-people.Patience.Milliseconds(), people.MaxWaiting) {
		h := heldRow{admin: standing == people.Admin}
		if row(&h.id, &h.channel, &h.name, orEmpty(&h.tags)); standing != people.Stranger || d.rules.Opens(d.server, h.name) {
			rows = append(rows, h)
		}
	}
	return rows
}

// releaseHeld queues waiting messages, in the order of their arrival.
func releaseHeld(t *tx, rows []heldRow) {
	slices.SortFunc(rows, func(a, b heldRow) int { return int(a.id - b.id) })
	for _, h := range rows {
		if h.admin {
			h.tags = strings.Join(withTag(splitTags(h.tags), tag.Admin), "\n")
		}
		t.Exec(`UPDATE journal SET held = 0, tags = ? WHERE id = ?`, orNull(h.tags), h.id)
		t.enqueue(channelByID(t.Conn, h.channel), t.nextID(), h.id)
	}
}

// SetRules puts rules in force, routes the waiting messages of the strangers whom they admit, and holds the unread ones
// of those whom they do not.
func (p People) SetRules(ctx context.Context, rules *people.Rules) error {
	defer p.s.people.Store(rules) // even if the store takes no writes
	err := p.s.write(ctx, func(t *tx) {
		p.s.people.Store(rules) // here, so that no later message overtakes those that waited
		var rows []heldRow
		for _, who := range peopleWhere(t.Conn, `standing = 0 AND code IS NOT NULL`, math.MaxInt) {
			d := newDoor(t, who.Server, "", FromServer)
			admissible := d.admissible(who.ID)
			if rows = append(rows, admissible...); d.standing(who.ID) != people.Stranger || len(admissible) > 0 && len(admissible) == who.Waiting {
				t.Exec(`UPDATE people SET code = NULL WHERE server = ? AND author = ?`, who.Server, who.ID)
			}
		}
		releaseHeld(t, rows)
	})
	if err != nil {
		return err
	}
	return p.holdUnread(ctx)
}

// ByCode returns the stranger who waits with a code.
func (p People) ByCode(ctx context.Context, code string) (server, author string, err error) {
	err = p.s.read(ctx, func(c *sqldb.Conn) {
		if !c.Row(`SELECT server, author FROM people WHERE code = ?`, code)(&server, &author) {
			c.Fail(fmt.Errorf("the pairing code %q: %w", code, record.ErrNotFound))
		}
	})
	return server, author, err
}

// Pair gives an author at least a standing, and routes their waiting messages. It returns them with the number of those.
func (p People) Pair(ctx context.Context, server, author string, standing people.Standing) (who record.Person, err error) {
	err = p.s.write(ctx, func(t *tx) {
		who = record.Person{Server: server, ID: author, Paired: true, Since: timeOf(t.nowMS)}
		t.Row(`INSERT INTO people (server, author, standing, since_ms) VALUES (?, ?, ?, ?)
			ON CONFLICT (server, author) DO UPDATE SET standing = max(people.standing, excluded.standing), since_ms = excluded.since_ms, code = NULL
			RETURNING name, standing = ?`, server, author, int(standing), t.nowMS, int(people.Admin))(&who.Name, &who.Admin)
		rows := newDoor(t, server, "", FromServer).admissible(author)
		releaseHeld(t, rows)
		who.Waiting = len(rows)
		e := trace.Event{Kind: trace.Paired, Server: server, AuthorID: author, AuthorName: who.Name}
		if who.Admin {
			e.Outcome = "admin"
		}
		t.emit(e)
	})
	return who, err
}

// Unpair makes a paired author a stranger again, unless the rules admit them, and holds their unread messages.
func (p People) Unpair(ctx context.Context, server, author string) error {
	err := p.s.write(ctx, func(t *tx) {
		if t.Changed(`UPDATE people SET standing = 0, since_ms = ? WHERE server = ? AND author = ? AND standing <> 0`, t.nowMS, server, author) == 0 {
			t.Fail(fmt.Errorf("the pairing of %s/%s: %w", server, author, record.ErrNotFound))
		}
		t.emit(trace.Event{Kind: trace.Unpaired, Server: server, AuthorID: author})
	})
	if err != nil {
		return err
	}
	return p.holdUnread(ctx)
}

// Announce calls tell with the first few of those whom a migration has paired, and their number. It does so once.
func (p People) Announce(ctx context.Context, tell func(some []record.Person, all int)) error {
	var due bool
	err := p.s.read(ctx, func(c *sqldb.Conn) {
		if due = c.Number(`SELECT announce_people FROM meta`) == 1; due {
			tell(peopleWhere(c, `standing <> 0`, 50), int(c.Number(`SELECT count(*) FROM people WHERE standing <> 0`)))
		}
	})
	if !due || err != nil {
		return err
	}
	return p.s.write(ctx, func(t *tx) { t.Exec(`UPDATE meta SET announce_people = 0`) })
}

// People implements [record.Reader].
func (r *Reader) People(ctx context.Context) (list []record.Person, err error) {
	err = r.read(ctx, func(c *sqldb.Conn) {
		list = slices.Concat([]record.Person{}, peopleWhere(c, `standing = 0 AND code IS NOT NULL`, maxPeople), peopleWhere(c, `standing <> 0`, maxPeople))
	})
	return list, err
}

// peopleWhere lists those who meet a condition, the latest first, but for strangers who have waited too long.
func peopleWhere(c *sqldb.Conn, condition string, limit int) (list []record.Person) {
	afterMS := time.Now().UnixMilli() - people.Patience.Milliseconds()
	for row := range c.Rows(`SELECT server, author, name, standing, code, since_ms FROM people
		WHERE `+condition+` AND (standing <> 0 OR since_ms > ?) ORDER BY since_ms DESC, server, author LIMIT ?`, afterMS, limit) {
		var who record.Person
		var standing people.Standing
		var sinceMS int64
		row(&who.Server, &who.ID, &who.Name, &standing, orEmpty(&who.Code), &sinceMS)
		who.Paired, who.Admin, who.Since = standing != people.Stranger, standing == people.Admin, timeOf(sinceMS)
		if !who.Paired {
			who.Waiting = int(c.Number(`SELECT count(*) FROM (SELECT 1 `+heldOf+` LIMIT ?4) held`, who.Server, who.ID, afterMS, people.MaxWaiting))
		}
		list = append(list, who)
	}
	return list
}

func knowsPerson(c *sqldb.Conn, who string) bool {
	server, author, _ := strings.Cut(who, "/")
	return c.Number(`SELECT 1 FROM people WHERE server = ? AND author = ?`, server, author) == 1
}

// forgetPerson also ends a pairing, since that cannot be kept without the author's id.
func (t eraseTx) forgetPerson(who string) {
	server, author, _ := strings.Cut(who, "/")
	t.Exec(`DELETE FROM people WHERE server = ? AND author = ?`, server, author)
	t.Exec(`UPDATE channels SET peer = '' WHERE server = ? AND peer = ?`, server, author)
	t.Exec(`UPDATE approvals SET decided_by = '(erased)', why = '' WHERE decided_by = ?`, who)
	t.channels = channelCache{}
}
