// Package sealed keeps other modules from implementing an exported interface, so that a new method breaks no one.
package sealed

// Interface is embedded in such an interface.
type Interface interface{ sealed() }

// Mark is embedded in its implementations.
type Mark struct{}

func (Mark) sealed() {}
