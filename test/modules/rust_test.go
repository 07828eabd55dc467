//go:build cgo && rust

package modules

func init() { probeDir = "../../guests/internal/probes/rust-module" }
