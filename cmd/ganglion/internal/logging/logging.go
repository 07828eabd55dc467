// Package logging makes the CLI's logger: lines for people on a terminal, and JSON elsewhere. Both go through a screen,
// so neither holds a secret or an escape sequence.
package logging

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

// A Log is a logger whose level and format can change while it is in use.
type Log struct {
	*zap.Logger
	level    zap.AtomicLevel
	screen   *screen.Screen
	terminal bool
	muted    []string
	text     atomic.Bool
}

// New returns a log that prints on s. terminal says whether a person reads it, who is spared the muted messages.
func New(s *screen.Screen, terminal bool, muted ...string) *Log {
	l := &Log{level: zap.NewAtomicLevel(), screen: s, terminal: terminal, muted: muted}
	l.Configure(config.Log{})
	encoding := zap.NewProductionEncoderConfig()
	encoding.TimeKey, encoding.EncodeTime = "time", zapcore.RFC3339NanoTimeEncoder
	encoding.EncodeDuration = zapcore.StringDurationEncoder
	l.Logger = zap.New(zapcore.NewCore(zapcore.NewJSONEncoder(encoding), zapcore.Lock(zapcore.AddSync(sink{l})), l.level))
	return l
}

// Configure applies a [log] table.
func (l *Log) Configure(c config.Log) {
	l.level.SetLevel(c.Level)
	l.text.Store(c.Format == "text" || c.Format == "" && l.terminal)
}

// A sink is given each entry as a line of JSON, the one form in which every kind of field can be searched for secrets.
type sink struct{ *Log }

func (s sink) Write(line []byte) (int, error) {
	if !s.text.Load() {
		return len(line), s.screen.JSONLine(json.RawMessage(line))
	}
	var head struct {
		Time       time.Time
		Level, Msg string
	}
	format := "%s %s %s"
	args := make([]any, 3, 16)
	decoder := json.NewDecoder(bytes.NewReader(s.screen.RedactJSON(line)))
	_, err := decoder.Token()
	for err == nil && decoder.More() {
		var value json.RawMessage
		token, _ := decoder.Token()
		err = decoder.Decode(&value)
		switch key, _ := token.(string); {
		case key == "time" && head.Time.IsZero():
			err = json.Unmarshal(value, &head.Time)
		case key == "level" && head.Level == "":
			err = json.Unmarshal(value, &head.Level)
		case key == "msg" && head.Msg == "":
			err = json.Unmarshal(value, &head.Msg)
		case key != "logger":
			format, args = format+" %s%s", append(args, screen.Dim.Text(key+"="), bare(value))
		}
	}
	args[0], args[1], args[2] = screen.Dim.Text(head.Time.Format(time.TimeOnly)), level(head.Level), head.Msg
	if !slices.Contains(s.muted, head.Msg) {
		s.screen.Printf(format+"\n", args...)
	}
	return len(line), err
}

// bare drops the quotes of a string that needs none.
func bare(value json.RawMessage) string {
	if text := string(value); len(text) > 2 && text[0] == '"' && !strings.ContainsAny(text, ` \`) {
		return text[1 : len(text)-1]
	}
	return string(value)
}

func level(name string) screen.Text {
	switch name {
	case "debug":
		return screen.Dim.Text("DEBUG")
	case "info":
		return screen.Cyan.Text("INFO ")
	case "warn":
		return screen.Yellow.Text("WARN ")
	}
	return screen.Red.Text(strings.ToUpper(name))
}
