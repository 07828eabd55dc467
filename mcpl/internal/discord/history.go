package discord

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/disgoorg/disgo/discord"
	"github.com/disgoorg/disgo/rest"
	"github.com/disgoorg/snowflake/v2"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

const (
	pageSize  = 100
	maxMissed = 5000 // of one channel
	// overlap keeps a cursor behind the latest message, since ids are not quite in the order of their events.
	overlap = time.Minute
	// soonestArchive is the least time for which a thread is idle before Discord archives it.
	soonestArchive = time.Hour

	directPrefix = "direct "
	directBehind = "behind" // a cursor that is set from a new session's start until its direct channels are caught up on
)

// cursorOf names the cursor up to which a guild, or else a direct channel, has been delivered.
func cursorOf(guild, channel snowflake.ID) string {
	if guild == 0 {
		return directPrefix + channel.String()
	}
	return "guild " + guild.String()
}

// roleOf names the cursor that holds the bot's own role in a guild.
func roleOf(guild snowflake.ID) string { return "role " + guild.String() }

func (l *listener) cursor(name string) (snowflake.ID, error) {
	value, err := l.host.Cursor(name)
	if err != nil || value == "" {
		return 0, err
	}
	return snowflake.Parse(value)
}

func (l *listener) advance(name string, delivered snowflake.ID) error {
	since, err := l.cursor(name)
	if to := max(snowflake.New(delivered.Time().Add(-overlap)), l.start+1); err == nil && to > since {
		return l.host.SetCursor(name, to.String())
	}
	return err
}

func (l *listener) catchUpDirect(ctx context.Context) error {
	if behind, err := l.host.Cursor(directBehind); behind == "" {
		return err
	}
	cursors, err := l.host.Cursors(directPrefix)
	if err != nil {
		return err
	}
	for id, value := range cursors {
		since, err := snowflake.Parse(value)
		if err != nil {
			return err
		}
		c, _ := l.host.Channel(id)
		if err := l.catchUp(ctx, kit.Channel{ID: id, Label: c.Label, Kind: kit.Direct}, 0, since); err != nil {
			return err
		}
	}
	return l.host.SetCursor(directBehind, "")
}

// catchUpGuild registers a guild's channels, and delivers what was said in them and their threads since its cursor.
func (l *listener) catchUpGuild(ctx context.Context, g guild) error {
	since, err := l.cursor(cursorOf(g.ID, 0))
	if err != nil || g.Unavailable {
		return err
	}
	if since = max(since, l.start); g.Joined.After(since.Time()) {
		since = snowflake.New(g.Joined)
	}
	for _, r := range g.Roles {
		if l.roles[r.ID] = r.Name; r.Tags.Bot == l.user.ID {
			err = l.host.SetCursor(roleOf(g.ID), r.ID.String())
		}
	}
	if err != nil {
		return err
	}
	readable, err := l.enter(ctx, g, since)
	if err != nil {
		return err
	}
	if err := l.catchUpAll(ctx, readable, g.ID, since); err != nil {
		return err
	}
	latest := since
	for _, c := range readable {
		latest = max(latest, c.Last)
	}
	return l.advance(cursorOf(g.ID, 0), latest)
}

func (l *listener) catchUpAll(ctx context.Context, channels []channel, guild, since snowflake.ID) error {
	for _, c := range channels {
		if c.Last > since {
			if err := cmp.Or(l.noteGuild(c.ID, guild), l.catchUp(ctx, c.describe(), guild, since)); err != nil {
				return err
			}
		}
	}
	return nil
}

// archived returns a channel's archived threads, or leaves a gap.
func (l *listener) archived(ctx context.Context, parent, guild, since snowflake.ID) ([]channel, error) {
	var archived struct {
		Threads []channel `json:"threads"`
	}
	err := l.api.get(ctx, rest.GetPublicArchivedThreads.Compile(discord.QueryValues{"limit": pageSize}, parent), &archived)
	if _, refused := errors.AsType[refusal](err); err != nil && !refused {
		return nil, l.postpone(ctx, threadsGap+parent.String(), guild, since, err)
	}
	return archived.Threads, nil
}

// enter registers the channels that the bot can see, and returns those and the threads that may have news.
func (l *listener) enter(ctx context.Context, g guild, since snowflake.ID) (readable []channel, err error) {
	var described []kit.Channel
	for _, c := range g.Channels {
		may := g.permissions(l.user.ID, c)
		if !may.Has(discord.PermissionViewChannel) {
			if err := l.host.Leave(ctx, c.ID.String()); err != nil {
				return nil, err
			}
			continue
		}
		if c.hasMessages() {
			if err := l.noteGuild(c.ID, g.ID); err != nil {
				return nil, err
			}
			described, readable = append(described, c.describe()), append(readable, c)
			if c.Last > since && !may.Has(discord.PermissionReadMessageHistory) { // Discord answers with an empty list
				l.host.Warnf("cannot catch up on #%s; allow the bot Read Message History there", c.Name)
			}
		}
		if c.hasThreads() && may.Has(discord.PermissionReadMessageHistory) && l.api.now().Sub(since.Time()) > soonestArchive {
			threads, err := l.archived(ctx, c.ID, g.ID, since)
			if err != nil {
				return nil, err
			}
			readable = append(readable, threads...)
		}
	}
	return append(readable, g.Threads...), l.host.Register(ctx, described...)
}

// catchUp delivers a channel's messages after an id, or leaves a gap. A channel that is refused is passed over.
func (l *listener) catchUp(ctx context.Context, c kit.Channel, guild, since snowflake.ID) error {
	gap := messagesGap + c.ID
	if _, earlier, err := l.gap(gap); err != nil {
		return err
	} else if earlier != 0 {
		since = min(since, earlier)
	}
	var missed []message
	for query := (discord.QueryValues{"limit": pageSize}); ; {
		var page []message // newest first
		err := l.api.get(ctx, rest.GetMessages.Compile(query, c.ID), &page)
		if _, refused := errors.AsType[refusal](err); refused {
			l.host.Warnf("could not catch up on %s: %v", c.ID, needs("Read Message History", err))
			return l.host.SetCursor(gapPrefix+gap, "")
		} else if err != nil {
			return l.postpone(ctx, gap, guild, since, err)
		}
		page = slices.DeleteFunc(page, func(m message) bool { return m.ID <= since })
		if missed = append(missed, page...); len(page) < pageSize {
			break
		} else if len(missed) >= maxMissed {
			l.host.Warnf("caught up on only the last %d messages of %s", len(missed), c.ID)
			break
		}
		query["before"] = page[len(page)-1].ID
	}
	slices.SortFunc(missed, func(a, b message) int { return cmp.Compare(a.ID, b.ID) })
	if err := l.deliver(ctx, c, guild, missed, kit.Written); err != nil {
		return err
	}
	// The host may have had one of these before it was edited.
	if err := l.deliver(ctx, c, guild, slices.DeleteFunc(missed, func(m message) bool { return m.Edited.IsZero() }), kit.Edited); err != nil {
		return err
	}
	return l.host.SetCursor(gapPrefix+gap, "")
}
