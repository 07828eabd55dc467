package sandbox

import (
	"strings"
	"sync"
	"time"
	"unicode"

	"go.uber.org/zap"
)

// A tail keeps the end of what a call prints, since that is where a panic is.
type tail struct {
	limit int
	text  []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.text = append(t.text, p[max(0, len(p)-t.limit-1):]...)
	if extra := len(t.text) - t.limit - 1; extra > t.limit {
		t.text = t.text[:copy(t.text, t.text[extra:])]
	}
	return len(p), nil
}

func (t *tail) take() string {
	if len(t.text) == 0 {
		return ""
	}
	text := string(t.text)
	if extra := len(text) - t.limit; extra > 0 {
		text = "…" + text[extra:]
	}
	t.text = t.text[:0]
	return strings.TrimSpace(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return ' '
		}
		return r
	}, text))
}

// A guestLog passes a guest's output on, up to a budget for each minute.
type guestLog struct {
	logger *zap.Logger
	budget int

	mu    sync.Mutex
	since time.Time
	used  int
}

func newGuestLog(logger *zap.Logger, guest string, perCall int) *guestLog {
	if logger == nil {
		logger = zap.NewNop()
	}
	return &guestLog{logger: logger.With(zap.String("guest", guest)), budget: 64 * perCall}
}

func (l *guestLog) print(output string) {
	const entryBytes = 100 // what the log adds, so that short lines count too
	l.mu.Lock()
	if now := time.Now(); now.Sub(l.since) >= time.Minute {
		l.since, l.used = now, 0
	}
	allowed := l.used < l.budget
	if allowed {
		l.used += len(output) + entryBytes
	}
	last := l.used >= l.budget
	l.mu.Unlock()

	if allowed {
		l.logger.Info("guest output", zap.String("text", output))
	}
	if allowed && last {
		l.logger.Warn("the guest prints too much: its output is dropped for up to a minute")
	}
}
