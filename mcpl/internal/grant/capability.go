package grant

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A Set is a set of capabilities.
type Set uint32

// The capabilities, each as a set of one.
const (
	Tools Set = 1 << iota
	PushEvents
	ModelInfo
	InferenceRequest
	InferenceStreaming
	InferenceLifecycle
	Observe
	InjectSystem
	InjectBeforeUser
	InjectAfterUser
	Register
	ChannelLifecycle
	Publish
	Incoming
	ChannelStreaming
	Acknowledge
	Typing

	Hooks = Observe | InjectSystem | InjectBeforeUser | InjectAfterUser
	// OptIn holds what is denied until the operator allows it.
	OptIn = InjectSystem | InferenceRequest | InferenceStreaming
)

var paths = map[Set]string{
	Tools:              "tools",
	PushEvents:         "pushEvents",
	ModelInfo:          "modelInfo",
	InferenceRequest:   "inferenceRequest",
	InferenceStreaming: "inferenceRequest.streaming",
	InferenceLifecycle: "inferenceLifecycle",
	Observe:            "contextHooks.beforeInference.observe",
	InjectSystem:       "contextHooks.beforeInference.inject.system",
	InjectBeforeUser:   "contextHooks.beforeInference.inject.beforeUser",
	InjectAfterUser:    "contextHooks.beforeInference.inject.afterUser",
	Register:           "channels.register",
	ChannelLifecycle:   "channels.lifecycle",
	Publish:            "channels.publish",
	Incoming:           "channels.incoming",
	ChannelStreaming:   "channels.streaming",
	Acknowledge:        "channels.acknowledge",
	Typing:             "channels.typing",
}

// where returns the capabilities whose paths pass a test.
func where(test func(path string) bool) (s Set) {
	for capability, path := range paths {
		if test(path) {
			s |= capability
		}
	}
	return s
}

// Has reports whether s holds all of other.
func (s Set) Has(other Set) bool { return s&other == other }

// Paths returns the sorted paths of s, and never nil.
func (s Set) Paths() []string {
	list := []string{}
	for capability, path := range paths {
		if s.Has(capability) {
			list = append(list, path)
		}
	}
	slices.Sort(list)
	return list
}

func (s Set) String() string { return strings.Join(s.Paths(), ", ") }

// Named returns the capability with exactly this path, or the empty set.
func Named(name string) Set { return where(func(path string) bool { return path == name }) }

// Advertised returns what a manifest offers. Tools are never among it: they are a capability of MCP itself.
func Advertised(manifest gjson.Result) Set {
	return where(func(path string) bool { return offers(manifest, path) }) &^ Tools
}

// offers walks down a path. True at any level stands for everything beneath it.
func offers(node gjson.Result, path string) bool {
	if !node.IsObject() || path == "" {
		return node.IsObject() || node.Type == gjson.True
	}
	segment, rest, _ := strings.Cut(path, ".")
	return offers(node.Get(segment), rest)
}

// Covered returns the capabilities at or beneath the paths that match a pattern, in which * is one segment.
func Covered(pattern string) Set {
	want := strings.Split(pattern, ".")
	return where(func(path string) bool {
		have := strings.Split(path, ".")
		return len(want) <= len(have) &&
			slices.EqualFunc(want, have[:len(want)], func(w, h string) bool { return w == "*" || w == h })
	})
}

// allowed is Covered for a pattern that widens a grant. There a wildcard never reaches beneath its own depth.
func allowed(pattern string) Set {
	if !strings.Contains(pattern, "*") {
		return Covered(pattern)
	}
	return Covered(pattern) & where(func(path string) bool { return strings.Count(path, ".") == strings.Count(pattern, ".") })
}
