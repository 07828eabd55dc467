// Package test holds the tests that see the product from outside: the built CLI against a child-process server and a
// loopback model, the same under SIGKILL, and a program in another module that embeds the runtime.
package test
