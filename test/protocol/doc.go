// Package protocol tests the parts of MCPL that need the whole runtime behind the edge: coalescing, hooks and inference.
package protocol
