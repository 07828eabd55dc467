package mcpl

import (
	"context"
	"errors"
)

// BaseHandler is a [Handler] that takes no events, opens no channels, runs no inferences and keeps no state. It is
// enough for a host that only calls tools; others can embed it, and write the methods that they need.
type BaseHandler struct{}

// Admit refuses, since nothing may be acknowledged that is not stored.
func (BaseHandler) Admit(context.Context, string, []Event) ([]Receipt, error) { return nil, ErrBusy }

// WantOpen wants none.
func (BaseHandler) WantOpen(context.Context, string, []string) ([]string, error) { return nil, nil }

// Infer fails.
func (BaseHandler) Infer(context.Context, string, InferenceRequest) (InferenceResult, error) {
	return InferenceResult{}, errors.ErrUnsupported
}

// Model describes none.
func (BaseHandler) Model() ModelInfo { return ModelInfo{} }

// LoadState finds nothing.
func (BaseHandler) LoadState(context.Context, string, string) ([]byte, error) { return nil, nil }

// SaveState fails.
func (BaseHandler) SaveState(context.Context, string, string, []byte) error {
	return errors.ErrUnsupported
}

// Changed does nothing.
func (BaseHandler) Changed(Change) {}
