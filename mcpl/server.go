// Package mcpl is the host side of MCP and MCPL.
package mcpl

import "time"

// A Server says how to reach a server and what it may do. It needs an ID and either a Command or a URL.
type Server struct {
	ID string

	// The launch settings. A change to one of these replaces the process or connection.
	Command string
	Args    []string
	Env     map[string]string // a child gets these and a short list of harmless variables, nothing else
	Dir     string
	URL     string // http(s):// for MCP; ws(s):// or mcpl:// for MCPL
	Headers map[string]string

	NoReconnect    bool
	ReconnectMin   time.Duration // 0 means 1 s
	ReconnectMax   time.Duration // 0 means 5 min
	RequestTimeout time.Duration // 0 means 60 s

	// Allow and Deny hold capability paths; a parent covers its leaves, and Deny wins. System injection and
	// inferenceRequest are denied until Allow names them.
	Allow []string
	Deny  []string
	// Strict refuses the leniency that a server gets when it does not know the policy exchange.
	Strict bool

	// The filters hold patterns. An empty Enabled list lets everything in, and Disabled wins.
	EnabledFeatureSets  []string
	DisabledFeatureSets []string
	EnabledTools        []string
	DisabledTools       []string
	EnabledChannels     []string
	DisabledChannels    []string

	ToolPrefix string   // the model sees tools as PREFIX--TOOL; empty means the ID
	Subscribe  []string // patterns of channels to open as soon as they are registered
	Stream     bool     // send replies piece by piece as well, through channels/outgoing

	InferenceTokensPerDay int // the budget of inference/request; 0 means 100,000
}
