package transport

import (
	"slices"
	"testing"
)

func TestChildInheritsCertificatesAndProxiesButNoPassword(t *testing.T) {
	t.Setenv("SSL_CERT_FILE", "company.pem")
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:3128")
	t.Setenv("HTTP_PROXY", "http://ann:secret@127.0.0.1:3128")
	env := Command{}.environment()
	if !slices.Contains(env, "SSL_CERT_FILE=company.pem") || !slices.Contains(env, "HTTPS_PROXY=http://127.0.0.1:3128") ||
		slices.Contains(env, "HTTP_PROXY=http://ann:secret@127.0.0.1:3128") {
		t.Fatalf("the child gets %q", env)
	}
}
