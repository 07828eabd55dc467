package discord

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/disgoorg/disgo/gateway"
	"github.com/disgoorg/disgo/rest"
	"github.com/disgoorg/snowflake/v2"

	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

// A listener handles the gateway's events in order. One goroutine uses it.
type listener struct {
	*bot
	host    *kit.Host
	session session
	start   snowflake.ID            // of the first run; what is older is never delivered
	roles   map[snowflake.ID]string // names, as far as this run has been told them
	// postponed says that a gap has been left since fillGaps last began.
	postponed bool
}

func (b *bot) Listen(ctx context.Context, host *kit.Host) (err error) {
	l := &listener{bot: b, host: host, roles: map[snowflake.ID]string{}}
	if l.start, err = l.cursor("start"); err == nil && l.start == 0 {
		l.start = snowflake.New(b.api.now())
		err = host.SetCursor("start", l.start.String())
	}
	saved, err2 := host.Cursor("session")
	if err = cmp.Or(err, err2, json.Unmarshal([]byte(cmp.Or(saved, "{}")), &l.session)); err != nil {
		return err
	}
	for {
		if err := l.catchUpDirect(ctx); err != nil {
			return err
		}
		began, resuming := time.Now(), l.session.ID != ""
		err := l.connect(ctx)
		_, final := errors.AsType[kit.Refusal](err)
		_, limited := errors.AsType[kit.Limited](err)
		// Discord ends connections and old sessions as a matter of course.
		routine := time.Since(began) > time.Minute || resuming && errors.Is(err, errSessionLost)
		if final || limited || !routine || ctx.Err() != nil {
			return err
		}
	}
}

// decoded hands an event's data to a handler. What cannot be read would fail again at each resume, so it is passed over.
func decoded[T any](ctx context.Context, l *listener, event frame, handle func(context.Context, T) error) error {
	var data T
	if err := json.Unmarshal(event.Data, &data); err != nil {
		l.host.Warnf("could not read a %s event: %v", event.Type, err)
		return nil
	}
	return handle(ctx, data)
}

func (l *listener) handle(ctx context.Context, event frame) error {
	switch event.Type {
	case gateway.EventTypeReady:
		return decoded(ctx, l, event, func(ctx context.Context, r ready) error {
			l.session = session{ID: r.Session, URL: r.URL, Sequence: event.Sequence}
			if err := cmp.Or(l.host.SetCursor(directBehind, "yes"), l.saveSession()); err != nil {
				return err
			}
			if err := l.leaveGuilds(ctx, func(id snowflake.ID) bool {
				return !slices.ContainsFunc(r.Guilds, func(g guild) bool { return g.ID == id })
			}); err != nil {
				return err
			}
			return l.catchUpDirect(ctx)
		})
	case gateway.EventTypeGuildDelete:
		return decoded(ctx, l, event, func(ctx context.Context, g guild) error {
			return l.leaveGuilds(ctx, func(id snowflake.ID) bool { return id == g.ID && !g.Unavailable })
		})
	case gateway.EventTypeGuildCreate:
		return decoded(ctx, l, event, l.catchUpGuild)
	case gateway.EventTypeMessageCreate:
		return decoded(ctx, l, event, l.created)
	case gateway.EventTypeMessageUpdate:
		return decoded(ctx, l, event, l.updated)
	case gateway.EventTypeMessageDelete, gateway.EventTypeMessageDeleteBulk:
		return decoded(ctx, l, event, l.deleted)
	case gateway.EventTypeChannelUpdate, gateway.EventTypeThreadUpdate:
		return decoded(ctx, l, event, func(ctx context.Context, c channel) error {
			if _, known := l.host.Channel(c.ID.String()); !known {
				return nil
			}
			return l.host.Register(ctx, c.describe())
		})
	case gateway.EventTypeChannelDelete, gateway.EventTypeThreadDelete:
		return decoded(ctx, l, event, func(ctx context.Context, c channel) error { return l.leave(ctx, c.ID.String()) })
	default:
		return nil
	}
}

type ready struct {
	Session string  `json:"session_id"`
	URL     string  `json:"resume_gateway_url"`
	Guilds  []guild `json:"guilds"`
}

// guildPrefix begins the cursors that name each channel's guild.
const guildPrefix = "in "

func (l *listener) noteGuild(channel, guild snowflake.ID) error {
	if guild == 0 {
		return nil
	}
	return l.host.SetCursor(guildPrefix+channel.String(), guild.String())
}

// leaveGuilds takes away the channels of the guilds that the bot is no longer in.
func (l *listener) leaveGuilds(ctx context.Context, left func(guild snowflake.ID) bool) error {
	guilds, err := l.host.Cursors(guildPrefix)
	for channel, guild := range guilds {
		if id, _ := snowflake.Parse(guild); err == nil && left(id) {
			err = l.leave(ctx, channel)
		}
	}
	return err
}

func (l *listener) leave(ctx context.Context, channel string) error {
	if err := l.host.Leave(ctx, channel); err != nil {
		return err
	}
	return l.host.SetCursor(guildPrefix+channel, "")
}

// channel describes a channel. One that Discord does not describe, as when it has gone, is known by its id alone.
func (l *listener) channel(ctx context.Context, id, guild snowflake.ID) (kit.Channel, error) {
	if known, ok := l.host.Channel(id.String()); ok && known.Label != "" {
		return known, nil
	}
	c := channel{ID: id, Guild: guild}
	err := l.api.get(ctx, rest.GetChannel.Compile(nil, id), &c)
	if !errors.Is(err, badToken) && ctx.Err() == nil {
		err = l.noteGuild(id, guild)
	}
	return c.describe(), err
}

func (l *listener) created(ctx context.Context, m message) error {
	c, err := l.channel(ctx, m.Channel, m.Guild)
	if err != nil {
		return err
	}
	name := cursorOf(m.Guild, m.Channel)
	since, err := l.cursor(name)
	if err == nil && since <= l.start && m.Guild == 0 {
		// Discord does not list a bot's direct channels. So this one is noted at once, and searched for what came earlier.
		if err = l.host.SetCursor(name, l.start.String()); err == nil {
			err = l.catchUp(ctx, c, 0, l.start)
		}
	}
	if err == nil {
		err = l.deliver(ctx, c, m.Guild, []message{m}, kit.Written)
	}
	if err != nil {
		return err
	}
	return l.advance(name, m.ID)
}

func (l *listener) updated(ctx context.Context, m message) error {
	since, err := l.cursor(cursorOf(m.Guild, m.Channel))
	if err != nil || m.Edited.Before(max(since, l.start).Time()) { // a link's preview, or a pin
		return err
	}
	c, err := l.channel(ctx, m.Channel, m.Guild)
	if err != nil {
		return err
	}
	return l.deliver(ctx, c, m.Guild, []message{m}, kit.Edited)
}

type deletion struct {
	ID      snowflake.ID   `json:"id"`
	IDs     []snowflake.ID `json:"ids"`
	Channel snowflake.ID   `json:"channel_id"`
}

func (l *listener) deleted(ctx context.Context, d deletion) error {
	c, known := l.host.Channel(d.Channel.String())
	var gone []kit.Message
	for _, id := range append(d.IDs, d.ID) {
		if known && id > l.start {
			gone = append(gone, kit.Message{Channel: c, ID: id.String(), Change: kit.Deleted})
		}
	}
	return l.host.Deliver(ctx, gone...)
}
