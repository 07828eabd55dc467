package wasmmodule

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

const (
	mayState   = "state"
	mayTimers  = "timers"
	mayEmit    = "emit"
	mayObserve = "observe"
	mayData    = wasmabi.FeaturePolicyData
	mayHTTP    = "http:" // and a host
)

// permissions are what a guest is allowed, each in its one spelling.
type permissions []string

func parsePermissions(allow []string) (permissions, error) {
	var p permissions
	for _, written := range allow {
		permission, ok := parsePermission(written)
		if !ok {
			return nil, fmt.Errorf(`allow has %q, and may have "state", "timers", "emit", "observe", "policy_data" and "http:HOST", `+
				`such as "http:api.example.com"`, written)
		}
		p = append(p, permission)
	}
	return p, nil
}

func parsePermission(s string) (string, bool) {
	if host, ok := strings.CutPrefix(s, mayHTTP); ok {
		u, err := url.Parse("//" + host)
		if err != nil || u.Host != host || u.Hostname() == "" || strings.ContainsAny(host, `*"`) {
			return "", false
		}
		return mayHTTP + strings.ToLower(strings.TrimSuffix(host, ":")), true
	}
	return s, s == mayState || s == mayTimers || s == mayEmit || s == mayObserve || s == mayData
}

func (p permissions) has(permission string) bool { return slices.Contains(p, permission) }

// hostsOf returns the ways in which the host of u can be listed: with its port, and without if that is the scheme's own.
func hostsOf(u *url.URL) []string {
	own := map[string]string{"http": "80", "https": "443"}[u.Scheme]
	if own == "" {
		return nil
	}
	if port := u.Port(); port != "" && port != own {
		return []string{strings.ToLower(u.Host)}
	}
	withPort := strings.ToLower(net.JoinHostPort(u.Hostname(), own))
	return []string{strings.TrimSuffix(withPort, ":"+own), withPort}
}

// cover checks that p holds all that a guest asks for, and otherwise gives the line that would.
func (p permissions) cover(module string, m *wasmabi.Manifest) error {
	needs := slices.Clone(m.Requires)
	if slices.Contains(m.Handles, string(wasmabi.HookTimer)) {
		needs = append(needs, mayTimers)
	}
	if slices.Contains(m.Handles, string(wasmabi.HookObserve)) {
		needs = append(needs, mayObserve)
	}
	var missing permissions
	for _, written := range needs {
		permission, ok := parsePermission(written)
		if !ok {
			return fmt.Errorf("it requires %.100q, which this host does not offer", written)
		}
		if !p.has(permission) && !missing.has(permission) {
			missing = append(missing, permission)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("it needs %s, which it is not allowed: to allow that, put this under [modules.%s]: allow = [%s]",
		missing, module, slices.Concat(p, missing))
}

func (p permissions) String() string {
	quoted := make([]string, len(p))
	for i, permission := range p {
		quoted[i] = strconv.Quote(permission)
	}
	return strings.Join(quoted, ", ")
}
