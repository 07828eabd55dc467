// Package conformance holds the tests of the sandbox on both engines, of the meter, and of the codec against a protobuf
// library. They stand apart so that those who import the sandbox never download what only these tests need.
package conformance
