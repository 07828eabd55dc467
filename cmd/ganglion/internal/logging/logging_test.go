package logging_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/logging"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
)

func TestLogsAreTextOnATerminalAndJSONElsewhereAndHoldNoSecret(t *testing.T) {
	var redactor admin.Redactor
	redactor.Add(`se"cret<value`)
	for terminal, want := range map[bool]string{
		true:  `^\d\d:\d\d:\d\d WARN  lost\\x1b\[2J server=chat error="bad \[redacted]" lines=\["\[redacted]"]\n$`,
		false: `^\{"level":"warn","time":"[^"]+","msg":"lost\\u001b\[2J","server":"chat","error":"bad \[redacted]","lines":\["\[redacted]"]}\n$`,
	} {
		var out strings.Builder
		log := logging.New(screen.New(&out, &redactor), terminal)
		log.Debug("below the level")
		log.With(zap.String("server", "chat")).Warn("lost\x1b[2J",
			zap.Error(errors.New(`bad se"cret<value`)), zap.Strings("lines", []string{`se"cret<value`}))
		if !regexp.MustCompile(want).MatchString(out.String()) {
			t.Errorf("got %q", out.String())
		}
	}
}
