package admin

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	_ "embed"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime"
)

// The page's source is in console/src. What "make console" builds of it is committed, so that Go alone builds the rest.
var (
	//go:embed console/index.html
	pageHTML string
	//go:embed console/dist/style.css
	pageStyle string
	//go:embed console/dist/console.js
	pageScript string
)

// ConsoleOptions say who may use a console.
type ConsoleOptions struct {
	// Token is what the page asks for. It is required.
	Token string
	// Hosts are the names and addresses by which a browser may reach the console, besides those of loopback.
	Hosts []string
	// Control lets the token also approve, deny, pair, abort and undo.
	Control bool
	// Redactor takes secrets out of every answer.
	Redactor *Redactor
}

// Console returns the web console: a page that holds no data, and the part of the [API] that it needs, which answers
// only to "Authorization: Bearer TOKEN". Its addresses are relative, so it works under [http.StripPrefix] at any path
// that ends in a slash.
func Console(rt *runtime.Runtime, opts ConsoleOptions) (http.Handler, error) {
	if opts.Token == "" {
		return nil, errors.New("the console needs a token")
	}
	// A browser hashes a page with plain line endings, whatever a checkout did to the files.
	style, script := strings.ReplaceAll(pageStyle, "\r", ""), strings.ReplaceAll(pageScript, "\r", "")
	c := &console{
		server: newServer(rt, Options{Redactor: opts.Redactor}),
		token:  sha256.Sum256([]byte(opts.Token)),
		page: strings.NewReplacer("<style></style>", "<style>"+style+"</style>",
			"<script></script>", `<script type="module">`+script+"</script>").Replace(pageHTML),
		policy: "default-src 'none'; style-src " + hashSource(style) + "; script-src " + hashSource(script) +
			"; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'" +
			"; require-trusted-types-for 'script'",
	}
	if c.name = "the console"; opts.Control {
		c.routeControl()
	}
	get(c.server, "access", func(ctx context.Context, _ *query) (access, error) {
		status, err := rt.Status(ctx)
		return access{Control: opts.Control, Status: status}, err
	})
	for _, host := range opts.Hosts {
		c.hosts = append(c.hosts, hostName(host))
	}
	return c, nil
}

// access is what the page asks for to check its token, and then each second to see that the host is there.
type access struct {
	Control bool           `json:"control"`
	Status  runtime.Status `json:"status"`
}

func hashSource(source string) string {
	sum := sha256.Sum256([]byte(source))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

type console struct {
	*server
	token        [sha256.Size]byte
	hosts        []string
	page, policy string
}

func (c *console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", c.policy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "same-origin")
	w.Header().Set("Cache-Control", "no-store")
	switch {
	case !c.knows(r.Host):
		c.refuse(w, http.StatusForbidden, errors.New("the console is not served under this name; add it to its hosts"))
	case !c.sameOrigin(r):
		c.refuse(w, http.StatusForbidden, errors.New("the console answers only its own page"))
	case r.URL.Path == "/" && (r.Method == http.MethodGet || r.Method == http.MethodHead):
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, c.page)
	case !c.authorised(r):
		w.Header().Set("WWW-Authenticate", "Bearer")
		c.refuse(w, http.StatusUnauthorized, errors.New("a wrong token, or none"))
	default:
		c.mux.ServeHTTP(w, r)
	}
}

// knows keeps out a page elsewhere that has pointed a name of its own at this address.
func (c *console) knows(host string) bool {
	name := hostName(host)
	address, err := netip.ParseAddr(name)
	return name == "localhost" || err == nil && address.IsLoopback() || slices.Contains(c.hosts, name)
}

func (c *console) sameOrigin(r *http.Request) bool {
	origin := r.Header.Get("Origin")
	if origin == "" {
		return true
	}
	u, err := url.Parse(origin)
	return err == nil && strings.EqualFold(u.Host, r.Host)
}

func (c *console) authorised(r *http.Request) bool {
	token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	sum := sha256.Sum256([]byte(token))
	return ok && subtle.ConstantTimeCompare(sum[:], c.token[:]) == 1
}

func hostName(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.String()
	}
	return strings.ToLower((&url.URL{Host: host}).Hostname())
}
