package timetable_test

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/ganglion-rt/ganglion/runtime/internal/timetable"
)

const layout = "01-02 15:04 -07"

func parse(t *testing.T, line, zone string) (timetable.Times, func(string) time.Time) {
	location, _ := time.LoadLocation(zone)
	times, err := timetable.Parse(line, location)
	if err != nil {
		t.Fatal(err)
	}
	return times, func(text string) time.Time {
		at, _ := time.Parse("2006-"+layout, "2027-"+text)
		return at.In(location)
	}
}

func TestEachTimeComesOnceAcrossBothClockChanges(t *testing.T) {
	for _, c := range [][4]string{
		{"30 2 * * *", "Europe/Oslo", "03-27 12:00 +01", "03-28 03:30 +02, 03-29 02:30 +02, 03-30 02:30 +02"},
		{"30 2 * * *", "Europe/Oslo", "10-30 12:00 +02", "10-31 02:30 +02, 11-01 02:30 +01, 11-02 02:30 +01"},
		{"30 2 * * *", "Europe/Oslo", "10-31 02:10 +01", "11-01 02:30 +01, 11-02 02:30 +01, 11-03 02:30 +01"},
		{"30 1 * * *", "America/New_York", "11-06 12:00 -04", "11-07 01:30 -04, 11-08 01:30 -05, 11-09 01:30 -05"},
		{"30 * * * *", "Europe/Oslo", "10-31 02:00 +02", "10-31 02:30 +02, 10-31 02:30 +01, 10-31 03:30 +01"},
		{"30 * * * *", "Europe/Oslo", "03-28 01:00 +01", "03-28 01:30 +01, 03-28 03:30 +02, 03-28 04:30 +02"},
		{" 0  9 * * mon-fri ", "Europe/Oslo", "03-26 08:00 +01", "03-26 09:00 +01, 03-29 09:00 +02, 03-30 09:00 +02"},
		{"0 0 13 * FRI", "UTC", "01-07 00:00 +00", "01-08 00:00 +00, 01-13 00:00 +00, 01-15 00:00 +00"},
		{"@every 1d", "Europe/Oslo", "03-27 12:00 +01", "03-28 13:00 +02, 03-29 13:00 +02, 03-30 13:00 +02"},
	} {
		times, at := parse(t, c[0], c[1])
		var fired []string
		for next := at(c[2]); len(fired) < 3; {
			next = times.Next(next)
			fired = append(fired, next.Format(layout))
		}
		if got := strings.Join(fired, ", "); got != c[3] {
			t.Errorf("%q in %s after %s: %s", c[0], c[1], c[2], got)
		}
	}
}

func TestMissedTimesFireOnceWithinTheirGrace(t *testing.T) {
	const never = "01-01 00:00 +00"
	for _, c := range [][5]string{
		{"0 9 * * *", "05-01 09:00 +00", "05-01 09:59 +00", "05-01 09:00 +00", "05-02 09:00 +00"},
		{"0 9 * * *", "05-01 09:00 +00", "05-01 10:01 +00", never, "05-02 09:00 +00"},
		{"0 9 * * *", "05-01 09:00 +00", "05-20 09:30 +00", "05-20 09:00 +00", "05-21 09:00 +00"},
		{"*/10 * * * *", "05-01 09:00 +00", "05-01 09:45 +00", "05-01 09:40 +00", "05-01 09:50 +00"},
		{"@every 7h", "05-01 00:00 +00", "05-01 14:30 +00", "05-01 14:00 +00", "05-01 21:00 +00"},
		{"@every 7h", "05-01 00:00 +00", "05-01 16:00 +00", never, "05-01 21:00 +00"},
	} {
		times, at := parse(t, c[0], "UTC")
		if fire, next := times.Advance(at(c[1]), at(c[2]), time.Hour); fire.Format(layout) != c[3] || next.Format(layout) != c[4] {
			t.Errorf("%v: it fires for %v, and next at %v", c, fire, next)
		}
	}
}

func TestBadLinesAreRefusedWithTheirCause(t *testing.T) {
	for line, cause := range map[string]string{
		"61 * * * *": "61", "0 0 30 2 *": "five fields", "0 9 * *": "five fields", "0 0 9 * * *": "five fields", "": "five fields",
		"@every 10ms": "1s", "@every often": "often", "TZ=UTC 0 9 * * *": "timezone",
	} {
		if _, err := timetable.Parse(line, time.UTC); !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("%q: %v", line, err)
		}
	}
}
