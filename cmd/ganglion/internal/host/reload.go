package host

import (
	"context"
	"fmt"
	"maps"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/admin"
)

// reload applies the configuration as it is now. It runs to its end even when whoever asked for it leaves.
func (h *Host) reload(context.Context) (admin.Reloaded, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	file, err := h.load()
	if err != nil {
		return admin.Reloaded{}, unchanged(err)
	}
	sites, err := h.prepareSites(file)
	if err != nil {
		return admin.Reloaded{}, unchanged(err)
	}
	changes, err := h.Runtime.Reload(h.life, file.Runtime)
	if err != nil {
		sites.abandon()
		return admin.Reloaded{}, err
	}
	sites.commit()
	h.file = file
	h.opts.Log.Configure(file.Log)
	h.warn(file.Warnings)
	if len(changes.Changed)+len(changes.Added) > 0 {
		go releaseMemory()
	}
	result := admin.Reloaded{Changes: changes}
	for _, warning := range file.Warnings {
		result.Warnings = append(result.Warnings, warning.String())
	}
	if file.Tracing.Endpoint != h.tracing.Endpoint || !maps.Equal(file.Tracing.Headers, h.tracing.Headers) {
		const warning = "tracing: the change takes effect at the next start"
		h.opts.Log.Warn("configuration", zap.String("problem", warning))
		result.Warnings = append(result.Warnings, warning)
	}
	return result, nil
}

func unchanged(cause error) error { return fmt.Errorf("nothing was reloaded:\n%w", cause) }

// reloadUnasked is a reload with nobody to tell but the log.
func (h *Host) reloadUnasked(cause string) {
	if _, err := h.reload(h.life); err != nil && h.life.Err() == nil {
		h.opts.Log.Error("the reload failed", zap.String("after", cause), zap.Error(err))
	}
}
