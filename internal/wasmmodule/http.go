package wasmmodule

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

const (
	requestTimeout = 20 * time.Second
	maxHeaderBytes = 64 << 10
)

// A webClient makes a guest's HTTP requests. Its checks are in RoundTrip, so they hold for every redirect too.
type webClient struct {
	allowed   permissions
	added     map[string]addedHeaders // by host
	secrets   redact.Filter
	maxBody   int
	transport *http.Transport
}

type addedHeaders struct {
	values  map[string]string
	inClear bool // they may be sent without TLS
}

func newWebClient(allowed permissions, headers map[string]map[string]string, maxBody int) (*webClient, error) {
	c := &webClient{allowed: allowed, added: map[string]addedHeaders{}, maxBody: maxBody}
	var secrets redact.Found
	for key, values := range headers {
		host, inClear := strings.CutPrefix(strings.ToLower(key), "http://")
		if !allowed.has(mayHTTP + host) {
			return nil, fmt.Errorf("it has headers for %q, but allow does not have %q", key, mayHTTP+host)
		}
		c.added[host] = addedHeaders{maps.Clone(values), inClear}
		secrets.Pairs(values)
	}
	c.secrets = redact.NewFilter(secrets, redact.MinBytes)
	c.transport = &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: c.dial, ForceAttemptHTTP2: true,
		MaxIdleConns: 8, IdleConnTimeout: 30 * time.Second, TLSHandshakeTimeout: requestTimeout,
		MaxResponseHeaderBytes: maxHeaderBytes,
	}
	return c, nil
}

func (c *webClient) close() { c.transport.CloseIdleConnections() }

// fetch blanks the secrets in whatever comes back, since some servers echo a request's headers.
func (c *webClient) fetch(ctx context.Context, q *wasmabi.HostCall) (wasmabi.HostAnswer, error) {
	answer, err := c.exchange(ctx, q)
	if err != nil {
		return wasmabi.HostAnswer{}, errors.New(c.secrets.Text(err.Error()))
	}
	answer.Value = []byte(c.secrets.Text(string(answer.Value)))
	for i, h := range answer.Headers {
		answer.Headers[i].Value = strings.ToValidUTF8(c.secrets.Text(h.Value), "")
	}
	return answer, nil
}

func (c *webClient) exchange(ctx context.Context, q *wasmabi.HostCall) (answer wasmabi.HostAnswer, err error) {
	method := strings.ToUpper(cmp.Or(q.Method, http.MethodGet))
	if method == http.MethodConnect || method == http.MethodTrace {
		return answer, fmt.Errorf("the method %s is not allowed", method)
	}
	request, err := http.NewRequestWithContext(ctx, method, q.URL, bytes.NewReader(q.Value))
	if err != nil {
		return answer, err
	}
	for _, h := range q.Headers {
		request.Header.Add(h.Key, h.Value)
	}
	// The host must be able to read the answer, and to end it.
	for _, name := range []string{"Accept-Encoding", "Connection", "Upgrade"} {
		request.Header.Del(name)
	}
	response, err := (&http.Client{Transport: c, Timeout: requestTimeout}).Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if answer.Value, err = io.ReadAll(io.LimitReader(response.Body, int64(c.maxBody)+1)); err != nil {
		return answer, err
	}
	if len(answer.Value) > c.maxBody {
		return answer, fmt.Errorf("the response has more than %d bytes", c.maxBody)
	}
	answer.Status = response.StatusCode
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		for _, value := range response.Header[name] {
			answer.Headers = append(answer.Headers, wasmabi.Pair{Key: strings.ToLower(name), Value: value})
		}
	}
	return answer, nil
}

// RoundTrip sends a request if its host is allowed, with the headers of that host alone.
func (c *webClient) RoundTrip(r *http.Request) (*http.Response, error) {
	hosts := hostsOf(r.URL)
	if len(hosts) == 0 {
		return nil, errors.New("the URL must begin with http:// or https://")
	}
	if !c.allows(hosts) {
		return nil, fmt.Errorf("this module is not allowed %q", mayHTTP+hosts[0])
	}
	r = r.Clone(r.Context())
	for _, host := range hosts {
		added, ok := c.added[host]
		if ok && r.URL.Scheme != "https" && !added.inClear && !isLoopback(r.URL.Hostname()) {
			return nil, fmt.Errorf("%s has secret headers, so the URL must begin with https://", host)
		}
		for name, value := range added.values {
			r.Header.Set(name, value)
		}
	}
	return c.transport.RoundTrip(r)
}

func (c *webClient) allows(hosts []string) bool {
	return slices.ContainsFunc(hosts, func(host string) bool { return c.allowed.has(mayHTTP + host) })
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return err == nil && address.IsLoopback() || strings.EqualFold(host, "localhost")
}

// dial keeps whoever owns an allowed name from pointing it at this machine or its link. To reach those, an operator
// allows localhost or the address itself. An address that is not allowed is a proxy's.
func (c *webClient) dial(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: requestTimeout}
	plain, secure := &url.URL{Scheme: "http", Host: address}, &url.URL{Scheme: "https", Host: address}
	if c.allows(hostsOf(plain)) || c.allows(hostsOf(secure)) {
		dialer.Control = func(_, resolved string, _ syscall.RawConn) error { return checkResolved(plain.Hostname(), resolved) }
	}
	return dialer.DialContext(ctx, network, address)
}

func checkResolved(host, resolved string) error {
	if _, err := netip.ParseAddr(host); err == nil || isLoopback(host) {
		return nil
	}
	to, err := netip.ParseAddrPort(resolved)
	if err != nil || !to.Addr().Unmap().IsGlobalUnicast() {
		return fmt.Errorf("%s leads to a local address, which must be allowed as such", host)
	}
	return nil
}
