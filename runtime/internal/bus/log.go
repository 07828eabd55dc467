package bus

import (
	"strings"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// levels has the kinds that an operator should see without asking. The rest are for debugging.
var levels = map[trace.Kind]zapcore.Level{
	trace.StateChanged: zap.InfoLevel, trace.Reloaded: zap.InfoLevel,
	trace.ModuleStarted: zap.InfoLevel, trace.ModuleStopped: zap.InfoLevel, trace.Forgotten: zap.InfoLevel,
	trace.ConversationSpawned: zap.InfoLevel, trace.ConversationStopped: zap.InfoLevel, trace.Compacted: zap.InfoLevel,
	trace.WakeRefused: zap.InfoLevel, trace.ManifestChanged: zap.InfoLevel, trace.TurnEnded: zap.InfoLevel,
	trace.Paired: zap.InfoLevel, trace.Unpaired: zap.InfoLevel, trace.Moved: zap.InfoLevel,
	trace.ApprovalRequested: zap.WarnLevel, trace.ApprovalSettled: zap.InfoLevel,

	trace.ServerRecycled: zap.WarnLevel, trace.AccountingFailed: zap.WarnLevel, trace.ModuleFailed: zap.WarnLevel,
	trace.PolicyFaulted: zap.WarnLevel, trace.SpawnFailed: zap.WarnLevel, trace.TurnDelayed: zap.WarnLevel,
	trace.Parked: zap.WarnLevel, trace.TurnWarning: zap.WarnLevel, trace.StrangerWaits: zap.WarnLevel, trace.MarkFailed: zap.WarnLevel,
}

// log leaves out what people said: logs travel further than the store does.
func (b *Bus) log(e *trace.Event) {
	level, notable := levels[e.Kind]
	if !notable {
		level = zap.DebugLevel
	}
	if e.Kind == trace.TurnText || !b.logger.Core().Enabled(level) {
		return
	}
	var fields []zap.Field
	text := func(key, value string) {
		if value != "" {
			fields = append(fields, zap.String(key, value))
		}
	}
	text("server", e.Server)
	text("channel", e.Channel)
	text("message", e.MessageID)
	if e.Kind == trace.StrangerWaits || e.Kind == trace.Paired || e.Kind == trace.Unpaired {
		text("author", e.AuthorID)
		text("name", e.AuthorName)
	}
	text("module", e.Module)
	text("agent", e.Agent)
	if e.Conversation != 0 {
		fields = append(fields, zap.Int64("conversation", e.Conversation))
	}
	text("tool", e.Tool)
	text("approval", e.Approval)
	text("outcome", e.Outcome)
	text("reason", e.Reason)
	text("error", e.Error)
	if e.Duration != 0 {
		fields = append(fields, zap.Duration("duration", e.Duration))
	}
	b.logger.Log(level, strings.ReplaceAll(string(e.Kind), "_", " "), fields...)
}
