package config

import (
	"net/url"
	"strings"
)

// Tracing is the [tracing] table. Without one, Endpoint is empty.
type Tracing struct {
	Endpoint string // the URL to which spans are posted, with its path
	Headers  map[string]string
}

func readTracing(root *table) Tracing {
	t := root.table("tracing")
	if t.values == nil {
		return Tracing{}
	}
	t.require("endpoint")
	before := t.failures
	u, err := url.Parse(strings.TrimSpace(t.text("endpoint")))
	headers := t.secretPairs("headers")
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		if t.has("endpoint") && t.failures == before {
			t.fail("endpoint", `must be the URL of a collector that takes OTLP over HTTP, such as "http://127.0.0.1:4318"`)
		}
		return Tracing{}
	}
	const path = "/v1/traces"
	u.Path = strings.TrimSuffix(strings.TrimRight(u.Path, "/"), path) + path
	return Tracing{Endpoint: u.String(), Headers: headers}
}
