package redact

import (
	"bytes"
	"encoding/json"
	"slices"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// Logger returns log with the set's secrets taken out of its messages and fields, the short ones too.
func (s *Set) Logger(log *zap.Logger) *zap.Logger {
	return log.WithOptions(zap.WrapCore(func(inner zapcore.Core) zapcore.Core { return logCore{inner, s} }))
}

type logCore struct {
	zapcore.Core
	secrets *Set
}

func (c logCore) With(fields []zap.Field) zapcore.Core {
	return logCore{c.Core.With(c.secrets.current().log.fields(fields)), c.secrets}
}

func (c logCore) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if !c.Enabled(entry.Level) {
		return checked
	}
	return checked.AddCore(entry, c)
}

// Write goes through the inner core's Check, which is where that samples entries and chooses their outputs.
func (c logCore) Write(entry zapcore.Entry, fields []zap.Field) error {
	f := c.secrets.current().log
	entry.Message = f.Text(entry.Message)
	c.Core.Check(entry, nil).Write(f.fields(fields)...)
	return nil
}

// fields leaves a field that holds no secret as it is. Any kind of field can be searched in its JSON form.
func (f Filter) fields(fields []zap.Field) []zap.Field {
	if f.Empty() {
		return fields
	}
	fields = slices.Clone(fields)
	for i, field := range fields {
		if field.Interface == nil {
			fields[i].String = f.Text(field.String)
			continue
		}
		encoded := zapcore.NewMapObjectEncoder()
		field.AddTo(encoded)
		if text, ok := encoded.Fields[field.Key].(string); ok {
			if redacted := f.Text(text); redacted != text {
				fields[i] = zap.String(field.Key, redacted)
			}
		} else if data, err := json.Marshal(encoded.Fields[field.Key]); err == nil {
			if redacted := f.JSON(data); !bytes.Equal(redacted, data) {
				fields[i] = zap.Reflect(field.Key, json.RawMessage(redacted))
			}
		}
	}
	return fields
}
