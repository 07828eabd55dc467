package runtime

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime/internal/people"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// People says whose messages are routed, besides those of authors who have been paired. The zero People admits no one
// from a server. What the program sends itself needs no admission. In a pattern, * stands for any run of characters and
// ? for one.
type People struct {
	Allow    []string // patterns of SERVER/AUTHOR
	Admins   []string // likewise; their messages carry the tag host:admin
	Channels []string // patterns of SERVER/CHANNEL, on which everyone is admitted
}

// Pair admits an author, who is named by a pairing code or as SERVER/AUTHOR, and routes the messages of theirs that
// wait. The result's Waiting is the number of those. An admin stays one until [Runtime.Unpair].
func (rt *Runtime) Pair(ctx context.Context, who string, admin bool) (record.Person, error) {
	return pair.get(ctx, rt, pairing{who, admin})
}

type pairing struct {
	Who   string
	Admin bool
}

var pair = newCommand("Pair", func(ctx context.Context, c *core, p pairing) (record.Person, error) {
	server, author, err := c.findPerson(ctx, strings.TrimSpace(p.Who))
	if err != nil {
		return record.Person{}, err
	}
	standing := people.Admitted
	if p.Admin {
		standing = people.Admin
	}
	return c.store.People.Pair(ctx, server, author, standing)
})

func (c *core) findPerson(ctx context.Context, who string) (server, author string, err error) {
	if !strings.Contains(who, "/") {
		return c.store.People.ByCode(ctx, strings.ToUpper(who))
	}
	switch server, author, err = parseAuthor(who); {
	case err != nil:
	case strings.Contains(author, "*"):
		err = fmt.Errorf("%q is a pattern, and belongs in the configuration's people.allow", who)
	case c.fleet.Owner(server) == "":
		err = fmt.Errorf("server %s: %w", server, mcpl.ErrUnknownServer)
	case c.fleet.IsLocal(server):
		err = fmt.Errorf("server %s is in-process, so its authors need no pairing; name its admins in people.admins", server)
	}
	return server, author, err
}

// Unpair makes a paired author, named as SERVER/AUTHOR, a stranger again. It fails if [Config.People] admits them anyway,
// though a pairing that they had is ended.
func (rt *Runtime) Unpair(ctx context.Context, who string) error {
	return unpair.do(ctx, rt, who)
}

var unpair = newAction("Unpair", func(ctx context.Context, c *core, who string) error {
	server, author, err := parseAuthor(strings.TrimSpace(who))
	if err != nil {
		return err
	}
	err = c.store.People.Unpair(ctx, server, author)
	if c.settings.Load().people.Standing(server, author) != people.Stranger && (err == nil || errors.Is(err, record.ErrNotFound)) {
		return fmt.Errorf("%s/%s is not paired now, but is still admitted by people.allow or people.admins; change the configuration", server, author)
	}
	return err
})

func parseAuthor(who string) (server, author string, err error) {
	if server, author, _ = strings.Cut(who, "/"); server == "" || author == "" {
		return "", "", fmt.Errorf("%q is not an author; write it as SERVER/AUTHOR", who)
	}
	return server, author, nil
}

// announcePeople tells the operator of a store that has just been upgraded who may still talk to the agent.
func (c *core) announcePeople(ctx context.Context) error {
	return c.store.People.Announce(ctx, func(some []record.Person, all int) {
		names := make([]string, len(some))
		for i, who := range some {
			names[i] = who.Server + "/" + who.ID
		}
		c.rt.log.Warn("strangers now get a pairing code in place of an answer, and everyone who has had a reply has been paired; "+
			"`ganglion people` lists them, and `ganglion pair CODE` or people.allow in the configuration lets others in",
			zap.Int("paired", all), zap.Strings("people", names))
	})
}
