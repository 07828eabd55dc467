package pgtest

import (
	"net"
	"net/url"
	"testing"
)

func TestACrashedServerComesBackAtItsAddress(t *testing.T) {
	URL(t)
	server := Start(t)
	address, err := url.Parse(server.URL)
	if err != nil {
		t.Fatal(err)
	}
	listens := func() bool {
		conn, err := net.Dial("tcp", address.Host)
		return err == nil && conn.Close() == nil
	}
	if server.Crash(); listens() {
		t.Fatal("it listens after a crash")
	}
	if server.Restart(); !listens() {
		t.Fatal("it does not listen after a restart")
	}
}
