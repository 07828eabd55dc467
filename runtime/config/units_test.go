package config

import (
	"testing"
	"time"
)

func TestDurationsHaveDaysAndNeedAUnit(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, "7d": 168 * time.Hour, "1d12h": 36 * time.Hour, "1.5h": 90 * time.Minute, "2 weeks": 336 * time.Hour,
		"": 0, "30": 0, "-1s": 0, "1M": 0, "soon": 0, "1h 30": 0, "999999w": 0,
	} {
		if got, err := parseDuration(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}
