//go:build cgo

package modules

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/ganglion-rt/ganglion/modules"
)

const secret = "s3cret-t0ken"

// A site tells whether it was sent the secret, and counts its requests.
type site struct {
	*httptest.Server
	host     string
	requests atomic.Int32
}

func newSite(t *testing.T) *site {
	s := new(site)
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		switch r.URL.Path {
		case "/redirect":
			http.Redirect(w, r, r.URL.RawQuery, http.StatusFound)
		case "/echo":
			fmt.Fprint(w, r.Header.Get("X-Key"), " ", strings.TrimPrefix(r.Header.Get("X-Key"), "Bearer "), " ", r.Header.Get("Accept"))
		case "/large":
			fmt.Fprint(w, strings.Repeat("x", 1<<20+1))
		default:
			fmt.Fprint(w, r.Method, " ", slices.Equal(r.Header.Values("X-Key"), []string{"Bearer " + secret}))
		}
	}))
	t.Cleanup(s.Close)
	s.host = strings.TrimPrefix(s.URL, "http://")
	return s
}

func TestHTTPReachesOnlyListedHostsAndEachGetsOnlyItsOwnSecret(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		keyed, open, unlisted := newSite(r.T), newSite(r.T), newSite(r.T)
		r.start("", modules.Wasm{
			Allow:   []string{"http:" + keyed.host, "http:" + open.host, "http:127.0.0.1"},
			Headers: map[string]map[string]string{keyed.host: {"X-Key": "Bearer " + secret, "Accept": "application/json"}},
		})
		denied := `error: *this module is not allowed "http:` + unlisted.host + `"`
		for request, want := range map[string]string{
			keyed.URL + " post":                         "200 POST true",
			open.URL:                                    "200 GET false",
			keyed.URL + "/redirect?" + open.URL:         "200 GET false",
			open.URL + "/redirect?" + keyed.URL:         "200 GET true",
			keyed.URL + "/echo":                         "200 Bearer [redacted] [redacted] application/json",
			keyed.URL + " TRACE":                        "error: the method TRACE is not allowed",
			keyed.URL + "/large":                        "error: the response has more than 1048576 bytes",
			"ftp://" + keyed.host:                       "error: *must begin with http*",
			unlisted.URL:                                denied,
			keyed.URL + "/redirect?" + unlisted.URL:     denied,
			"http://" + open.host + "@" + unlisted.host: denied,
		} {
			r.expect(want, general, "fetch "+request)
		}
		r.expect("error: one call may make 32 requests", general, slices.Repeat([]string{"fetch " + open.URL}, 33)...)
		if n := unlisted.requests.Load(); n != 0 {
			r.Errorf("the unlisted host got %d requests", n)
		}
	})
}
