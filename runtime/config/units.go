package config

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var quantity = regexp.MustCompile(`^\s*(\d+(?:\.\d+)?)\s*([a-zA-Z]*)\s*`)

// parseDuration reads a duration as a configuration may give it: "90s", "1h30m", "7d" or "2 weeks".
func parseDuration(text string) (time.Duration, error) {
	invalid := fmt.Errorf(`%q is not a duration such as "90s" or "7d"`, text)
	var total float64
	for rest := text; ; {
		found := quantity.FindStringSubmatch(rest)
		if found == nil {
			return 0, invalid
		}
		unit, ok := durationUnit(found[2])
		n, _ := strconv.ParseFloat(found[1], 64)
		if total += n * float64(unit); !ok || total >= math.MaxInt64 {
			return 0, invalid
		}
		if rest = rest[len(found[0]):]; rest == "" {
			return time.Duration(math.Round(total)), nil
		}
	}
}

func durationUnit(name string) (time.Duration, bool) {
	if name == "M" { // a month to some, a minute to others
		return 0, false
	}
	switch strings.ToLower(name) {
	case "ms":
		return time.Millisecond, true
	case "s", "sec", "secs", "second", "seconds":
		return time.Second, true
	case "m", "min", "mins", "minute", "minutes":
		return time.Minute, true
	case "h", "hr", "hrs", "hour", "hours":
		return time.Hour, true
	case "d", "day", "days":
		return 24 * time.Hour, true
	case "w", "week", "weeks":
		return 7 * 24 * time.Hour, true
	}
	return 0, false
}

func parseSize(text string) (int, bool) {
	found := quantity.FindStringSubmatch(text)
	if found == nil || found[0] != text {
		return 0, false
	}
	units := map[string]float64{"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30}
	n, _ := strconv.ParseFloat(found[1], 64)
	if n *= units[strings.ToLower(found[2])]; n < 1 || n >= math.MaxInt {
		return 0, false
	}
	return int(n), true
}
