package mcpl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/net/http/httpguts"

	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/sdk"
	"github.com/ganglion-rt/ganglion/mcpl/internal/transport"
)

// revisions lists the revisions of MCP that [Server.Protocol] may name.
var revisions = []string{"2024-11-05", "2025-03-26", "2025-06-18", defaultRevision, sdk.Stateless}

const defaultRevision = "2025-11-25"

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
	OAuth   OAuth // for [Login]; most servers need none of it
	// Protocol is the revision of MCP to ask for. Empty offers 2025-11-25 and takes what the server answers.
	// "2026-07-28", which has no initialize and so no MCPL, is used only when it is named here.
	Protocol string
	// Endpoint, if set, names what the server is, in place of its command and address. The ids of its events keep their
	// meaning for as long as that stays the same.
	Endpoint string

	NoReconnect    bool
	ReconnectMin   time.Duration // 0 means 1 s
	ReconnectMax   time.Duration // 0 means 5 min
	RequestTimeout time.Duration // 0 means 60 s

	// Allow and Deny hold capability paths; a parent covers its leaves, and Deny wins. System injection and
	// inferenceRequest are denied until Allow names them, and until it names observe a hook sees only this server's
	// own messages.
	Allow []string
	Deny  []string
	// Strict refuses the leniency that a server gets when it does not know the policy exchange.
	Strict bool

	// The filters hold patterns, in which * is any run of characters.
	// A nil Enabled list lets everything in, and an empty one nothing. Disabled wins.
	EnabledFeatureSets  []string
	DisabledFeatureSets []string
	EnabledTools        []string
	DisabledTools       []string
	EnabledChannels     []string
	DisabledChannels    []string

	ToolPrefix string   // the model sees tools as PREFIX--TOOL; empty means the ID
	Subscribe  []string // patterns of channels to open as soon as they are registered
	Stream     bool     // send replies piece by piece as well, through channels/outgoing
	// NoAcknowledge keeps the server from being told what the agent has seen, which some show with a reaction. Unlike
	// denying the capability, it disables no feature set.
	NoAcknowledge bool
	// HostCommands lets the server use host/command, to undo and hide in its own conversations and to quiesce the host.
	// The server itself decides who may ask for that.
	HostCommands bool
	// KeepCursors lets the server keep its place on its platform with the host, as a built-in one does in a cluster.
	KeepCursors bool

	InferenceTokensPerDay int // the budget of inference/request; 0 means 100,000
}

// Validate reports every mistake in the settings.
func (s Server) Validate() error {
	var errs []error
	require := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf("server %q: %s", s.ID, fmt.Sprintf(format, args...)))
		}
	}
	require(s.ID != "", "it needs an id")
	require(!strings.ContainsFunc(s.ID, unicode.IsControl), "its id may not hold control characters")
	require(s.Command != "" || s.URL != "", "it needs a command or a url")
	require(s.Command == "" || s.URL == "", "it may have a command or a url, but not both")
	if s.Command == "" && s.URL != "" {
		_, err := transport.Resolve(s.URL)
		require(err == nil, "url: %v", err)
		require(len(s.Args) == 0 && len(s.Env) == 0, "args and env need a command; with a url, use headers")
	}
	require(s.URL != "" || len(s.Headers) == 0, "headers need a url; with a command, use env")
	for _, name := range slices.Sorted(maps.Keys(s.Env)) {
		require(name != "" && !strings.ContainsAny(name, "=\x00"), "env: %q is not a variable's name", name)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
		require(httpguts.ValidHeaderFieldName(name), "headers: %q is not a header's name", name)
		require(httpguts.ValidHeaderFieldValue(s.Headers[name]), "headers: the value of %s holds a control character", name)
	}
	oauthErr := s.checkOAuth()
	require(oauthErr == nil, "oauth: %v", oauthErr)
	require(s.Protocol == "" || slices.Contains(revisions, s.Protocol),
		"protocol %q is not one of %s", s.Protocol, strings.Join(revisions, ", "))
	require(min(s.ReconnectMin, s.ReconnectMax, s.RequestTimeout) >= 0, "a duration may not be negative")
	require(s.ReconnectMax <= 0 || s.ReconnectMin <= s.ReconnectMax, "the shortest wait to reconnect exceeds the longest")
	require(s.InferenceTokensPerDay >= 0, "the inference budget may not be negative")
	for _, pattern := range slices.Concat(s.Allow, s.Deny) {
		require(grant.Covered(pattern) != 0, "%q names no capability; they are %s", pattern, grant.Covered("*"))
	}
	return errors.Join(errs...)
}

// sameLaunch reports whether a process or connection that was started for s can serve other too.
func (s Server) sameLaunch(other Server) bool {
	return s.Command == other.Command && slices.Equal(s.Args, other.Args) && maps.Equal(s.Env, other.Env) &&
		s.Dir == other.Dir && s.URL == other.URL && maps.Equal(s.Headers, other.Headers) && s.Protocol == other.Protocol &&
		s.Endpoint == other.Endpoint && s.OAuth.equal(other.OAuth)
}

// identity names what the server is. It leaves out the environment, the headers and a URL's query, where tokens change.
func (s Server) identity() string {
	address, _, _ := strings.Cut(s.URL, "?")
	return cmp.Or(s.Endpoint, fmt.Sprintf("%q", append([]string{address, s.Command}, s.Args...)))
}
