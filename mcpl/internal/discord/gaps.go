package discord

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/disgoorg/snowflake/v2"
)

// A gap is history that could not be read. It is kept as a cursor and read later, so that other events need not wait.
const (
	gapPrefix   = "gap "
	messagesGap = "messages " // of a channel
	threadsGap  = "threads "  // that are archived in a channel
	gapPause    = 10 * time.Second
)

// gap returns the guild and the start of a gap, which is 0 if there is none.
func (l *listener) gap(name string) (guild, since snowflake.ID, err error) {
	value, err := l.host.Cursor(gapPrefix + name)
	if value != "" {
		_, err = fmt.Sscanf(value, "%d %d", &guild, &since)
	}
	return guild, since, err
}

// postpone notes a gap after a failure, unless that is of the whole server.
func (l *listener) postpone(ctx context.Context, name string, guild, since snowflake.ID, failure error) error {
	if errors.Is(failure, badToken) || ctx.Err() != nil {
		return failure
	}
	l.postponed = true
	_, earlier, err := l.gap(name)
	if err != nil || earlier != 0 && earlier <= since {
		return err
	}
	l.host.Warnf("could not read the %s yet: %v", strings.Replace(name, " ", " of ", 1), failure)
	return l.host.SetCursor(gapPrefix+name, fmt.Sprintf("%d %d", guild, since))
}

// fillGaps reads gaps, in a random order, until one fails again.
func (l *listener) fillGaps(ctx context.Context) error {
	gaps, err := l.host.Cursors(gapPrefix)
	l.postponed = false
	for name := range gaps {
		if err = l.fillGap(ctx, name); err != nil || l.postponed {
			break
		}
	}
	return err
}

func (l *listener) fillGap(ctx context.Context, name string) error {
	guild, since, err := l.gap(name)
	if err != nil || since == 0 {
		return err
	}
	id, err := snowflake.Parse(name[strings.IndexByte(name, ' ')+1:])
	if err != nil {
		return err
	}
	if strings.HasPrefix(name, messagesGap) {
		c, err := l.channel(ctx, id, guild)
		if err != nil {
			return err
		}
		return l.catchUp(ctx, c, guild, since)
	}
	threads, err := l.archived(ctx, id, guild, since)
	if err != nil || l.postponed {
		return err
	}
	if err := l.catchUpAll(ctx, threads, guild, since); err != nil {
		return err
	}
	return l.host.SetCursor(gapPrefix+name, "")
}
