//go:build !unix

package mcpl

func hostAChild() {}
