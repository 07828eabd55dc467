//go:build !unix

package wazero

// Here the Go heap stands in. It too leaves fresh pages untouched, but frees them only at a collection.
func reserve(size int) ([]byte, error) { return make([]byte, size), nil }

func release([]byte) {}
