package transport

import (
	"errors"
	"net/netip"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/idna"
)

// An Endpoint is what a configured URL resolves to.
type Endpoint struct {
	Target    string // what is dialled
	Canonical string // the normal form of an mcpl:// URL; empty for the other schemes
	HTTP      bool   // Streamable HTTP, not a WebSocket
}

// hostProfile maps host names as browsers do, which allow underscores and hyphens anywhere.
var hostProfile = idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))

// Resolve checks a server's URL. Its errors never quote the URL, which may hold a token.
func Resolve(raw string) (Endpoint, error) {
	u, err := url.Parse(raw)
	if err != nil {
		return Endpoint{}, errors.New("it is not a valid URL")
	}
	switch u.Scheme {
	case "http", "https", "ws", "wss", "mcpl":
	default:
		return Endpoint{}, errors.New("it must begin with http://, https://, ws://, wss:// or mcpl://")
	}
	if u.Hostname() == "" {
		return Endpoint{}, errors.New("it names no host")
	}
	port, err := strconv.ParseUint(u.Port(), 10, 16)
	if err != nil && u.Port() != "" {
		return Endpoint{}, errors.New("its port is out of range")
	}
	if u.Scheme != "mcpl" {
		return Endpoint{Target: raw, HTTP: strings.HasPrefix(u.Scheme, "http")}, nil
	}
	if err := checkLocator(raw, u); err != nil {
		return Endpoint{}, err
	}
	rest, err := normalHost(u.Hostname())
	if err != nil {
		return Endpoint{}, errors.New("its host name is not valid")
	}
	if u.Port() != "" && port != 443 {
		rest += ":" + strconv.FormatUint(port, 10)
	}
	rest += u.RequestURI()
	return Endpoint{Target: "wss://" + rest, Canonical: "mcpl://" + rest}, nil
}

// checkLocator refuses the forms of mcpl:// whose meaning resolution would silently change.
func checkLocator(raw string, u *url.URL) error {
	if strings.Contains(raw, "#") {
		return errors.New("an mcpl:// URL may not have a fragment")
	}
	if u.User != nil {
		return errors.New("an mcpl:// URL may not have a user name or password")
	}
	for segment := range strings.SplitSeq(strings.ReplaceAll(strings.ToLower(u.EscapedPath()), "%2e", "."), "/") {
		if segment == "." || segment == ".." {
			return errors.New(`an mcpl:// URL may not have "." or ".." in its path`)
		}
	}
	return nil
}

func normalHost(host string) (string, error) {
	if addr, err := netip.ParseAddr(host); err == nil && addr.Is6() {
		return "[" + addr.String() + "]", nil
	}
	return hostProfile.ToASCII(host)
}
