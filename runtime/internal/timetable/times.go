package timetable

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	cron "github.com/netresearch/go-cron"

	"github.com/ganglion-rt/ganglion/internal/duration"
)

const (
	// A day of the month and a weekday are alternatives, as in every crontab.
	crontab   = cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor | cron.DowOrDom | cron.StepWildcard | cron.StrictDays | cron.LenientSteps
	everyHour = 1<<24 - 1
)

// Times are when a schedule fires.
type Times struct {
	every time.Duration
	spec  *cron.SpecSchedule // nil with every
}

// Parse reads a crontab's five fields, a name such as "@daily", or "@every" and a duration.
func Parse(line string, zone *time.Location) (Times, error) {
	line = strings.Join(strings.Fields(line), " ")
	if interval, found := strings.CutPrefix(strings.ToLower(line), "@every "); found {
		every, err := duration.Parse(interval)
		if err == nil && every < time.Second {
			err = errors.New("the shortest interval is 1s")
		}
		return Times{every: every}, err
	}
	if strings.Contains(line, "TZ=") {
		return Times{}, errors.New("give its zone as its timezone")
	}
	parsed, err := cron.MustNewParser(crontab).Parse(line)
	spec, ok := parsed.(*cron.SpecSchedule)
	if err != nil || !ok {
		return Times{}, fmt.Errorf(`%q is neither five fields, as in "0 9 * * MON-FRI", nor like "@every 30m": %w`, line, cmp.Or(err, errors.ErrUnsupported))
	}
	spec.Location = zone
	return Times{spec: spec}, nil
}

// Next returns the first time after another. An interval is counted from that, and any other time is as the zone's
// clocks show it. One that they skip in spring comes in the hour after. One that they repeat in autumn comes once,
// unless the schedule fires in every hour.
func (ts Times) Next(after time.Time) time.Time {
	if ts.spec == nil {
		return after.Add(ts.every)
	}
	next := ts.spec.Next(after.In(ts.spec.Location))
	for !next.IsZero() && ts.spec.Hour&everyHour != everyHour && isRepeat(next) {
		next = ts.spec.Next(next)
	}
	return next
}

// isRepeat reports whether the clocks have shown a time before, and have since been set back.
func isRepeat(t time.Time) bool {
	changed, _ := t.ZoneBounds()
	_, before := changed.Add(-time.Second).Zone()
	_, now := t.Zone()
	return !changed.IsZero() && t.Before(changed.Add(time.Duration(before-now)*time.Second))
}

// Advance says what a schedule that was due does now. It fires once for all the times that have passed, unless the last
// of those is more than grace ago, and then fire is zero.
func (ts Times) Advance(due, now time.Time, grace time.Duration) (fire, next time.Time) {
	if ts.spec == nil {
		fire = due.Add(now.Sub(due) / ts.every * ts.every)
		next = fire.Add(ts.every)
	} else {
		fire, next = due, ts.Next(now)
		for t := ts.Next(now.Add(-grace - time.Second)); !t.IsZero() && !t.After(now); t = ts.Next(t) {
			fire = t
		}
	}
	if now.Sub(fire) > grace {
		return time.Time{}, next
	}
	return fire, next
}
