package runtime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/runtime/internal/timetable"
)

// A Schedule addresses an agent at set times. Each time fires once, across clock changes and restarts.
type Schedule struct {
	Name     string
	Cron     string         // five fields, as in "0 9 * * MON-FRI"; a name such as "@daily"; or "@every 30m"
	Timezone *time.Location // nil means that of [Config]
	Channel  Channel        // the zero Channel is none, so the bundled policy wakes the trunk
	Text     string
	Grace    time.Duration // how late a missed time still fires; 0 means 1 h
}

// ScheduleStatus is a schedule with its next time.
type ScheduleStatus struct {
	Name    string    `json:"name"`
	Cron    string    `json:"cron"`
	Channel string    `json:"channel,omitempty"` // SERVER/CHANNEL
	Text    string    `json:"text"`
	Next    time.Time `json:"next"` // in its own zone
}

// Status describes a schedule that begins at a time, or says what is wrong with Cron. With no Timezone it takes that time's.
func (s Schedule) Status(from time.Time) (ScheduleStatus, error) {
	zone, status := cmp.Or(s.Timezone, from.Location()), ScheduleStatus{Name: s.Name, Cron: s.Cron, Text: s.Text}
	times, err := timetable.Parse(s.Cron, zone)
	if status.Next = times.Next(from).In(zone); s.Channel.ID != "" {
		status.Channel = s.Channel.Server + "/" + s.Channel.ID
	}
	return status, err
}

// describeSchedules gives each schedule the next time that the store has for it.
func (c *core) describeSchedules(ctx context.Context) (list []ScheduleStatus, err error) {
	s := c.settings.Load()
	if len(s.Schedules) == 0 {
		return nil, nil
	}
	stored, err := c.store.Schedules.NextTimes(ctx)
	for _, schedule := range s.Schedules {
		status, _ := schedule.Status(time.Now().In(s.turns.Zone)) // it has been checked
		status.Next = cmp.Or(stored[schedule.Name], status.Next).In(status.Next.Location())
		list = append(list, status)
	}
	return list, err
}

func (s *settings) compileSchedules() error {
	var errs []error
	s.schedules = map[string]timetable.Entry{}
	for _, schedule := range s.Schedules {
		zone := cmp.Or(schedule.Timezone, s.Timezone, time.Local)
		times, err := timetable.Parse(schedule.Cron, zone)
		_, twice := s.schedules[schedule.Name]
		switch {
		case twice:
			err = errors.New("it is configured twice")
		case strings.TrimSpace(schedule.Text) == "" || schedule.Grace < 0:
			err = errors.New("it needs a text, and a grace that is not negative")
		}
		if err = cmp.Or(err, checkPlace(schedule.Channel)); err != nil {
			errs = append(errs, fmt.Errorf("schedule %s: %w", schedule.Name, err))
		}
		errs = append(errs, checkName("schedule", schedule.Name))
		s.schedules[schedule.Name] = timetable.Entry{
			Times: times, Line: schedule.Cron + " " + zone.String(), Channel: schedule.Channel, Text: schedule.Text,
			Grace: max(cmp.Or(schedule.Grace, time.Hour), time.Second), // even a time that is not missed fires a moment late
		}
	}
	return errors.Join(errs...)
}
