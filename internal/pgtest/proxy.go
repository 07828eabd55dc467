package pgtest

import (
	"bytes"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// A Proxy stands on loopback between clients and a server, and can slow, cut or count what passes. Connections must
// not use TLS.
type Proxy struct {
	URL string // the server's, with the proxy's address

	delay      atomic.Int64
	trips      atomic.Int64
	dropCommit atomic.Pointer[chan struct{}]

	mu     sync.Mutex
	links  map[*link]bool
	isCut  bool
	thawed chan struct{} // nil unless it is stalled
}

// A link is one client's connection and the proxy's to the server.
type link struct {
	client, server net.Conn
}

func (l *link) close() { _, _ = l.client.Close(), l.server.Close() }

// NewProxy runs a proxy for the server at a URL until the test ends.
func NewProxy(tb testing.TB, serverURL string) *Proxy {
	tb.Helper()
	address, err := url.Parse(serverURL)
	if err != nil {
		tb.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	server := address.Host
	address.Host = listener.Addr().String()
	p := &Proxy{URL: address.String(), links: map[*link]bool{}}
	var running sync.WaitGroup
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { p.serve(client, server) })
		}
	})
	tb.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
		running.Wait()
	})
	return p
}

// SetDelay delays all that passes, in each direction.
func (p *Proxy) SetDelay(each time.Duration) { p.delay.Store(int64(each)) }

// Trips counts how often a client has sent prepared statements and stopped to wait for their answers.
func (p *Proxy) Trips() int { return int(p.trips.Load()) }

// Connections counts those that are open.
func (p *Proxy) Connections() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.links)
}

// Cut closes all connections, and each new one until Restore.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = true
	for l := range p.links {
		l.close()
	}
	p.thaw()
}

// Stall holds back all that passes until Restore, and closes nothing, as a network that drops packets does.
func (p *Proxy) Stall() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.thawed == nil {
		p.thawed = make(chan struct{})
	}
}

// Restore undoes Cut and Stall.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isCut = false
	p.thaw()
}

func (p *Proxy) thaw() {
	if p.thawed != nil {
		close(p.thawed)
		p.thawed = nil
	}
}

// DropNextCommit lets the next transaction that ends with a prepared COMMIT, as a store's writes do, commit, and then
// closes its connection in place of the answer. The channel is closed when that has happened.
func (p *Proxy) DropNextCommit() <-chan struct{} {
	dropped := make(chan struct{})
	p.dropCommit.Store(&dropped)
	return dropped
}

var syncMessage = []byte("S\x00\x00\x00\x04")

// committed is the server's answer to a COMMIT in the extended protocol: the end of BindComplete, and CommandComplete.
var committed = []byte("2\x00\x00\x00\x04C\x00\x00\x00\x0bCOMMIT\x00")

func (p *Proxy) serve(client net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.mu.Lock()
	if p.links[l] = true; p.isCut {
		l.close()
	}
	p.mu.Unlock()

	var both sync.WaitGroup
	both.Go(func() {
		p.pass(l, client, server, func(data []byte) bool {
			if bytes.HasSuffix(data, syncMessage) {
				p.trips.Add(1)
			}
			return true
		})
	})
	var tail []byte // of the last read, since an answer may be cut in two
	p.pass(l, server, client, func(data []byte) bool {

		dropped := p.dropCommit.Load()
		if dropped == nil {
			return true
		}
		tail = append(tail[max(0, len(tail)-len(committed)+1):], data...)
		if bytes.Contains(tail, committed) && p.dropCommit.CompareAndSwap(dropped, nil) {
			close(*dropped)
			return false
		}
		return true
	})
	both.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.links, l)
}

// pass copies one direction until it ends or allow says no. It reads on during a delay, so delays do not add up.
func (p *Proxy) pass(l *link, from, to net.Conn, allow func([]byte) bool) {
	type packet struct {
		data []byte
		due  time.Time
	}
	packets := make(chan packet, 256)
	go func() {
		defer close(packets)
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil && allow(buffer[:n]); n, err = from.Read(buffer) {
			packets <- packet{bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(p.delay.Load()))}
		}
	}()
	for packet := range packets {
		time.Sleep(time.Until(packet.due))
		p.awaitThaw()
		if _, err := to.Write(packet.data); err != nil {
			l.close() // which ends the reads
		}
	}
	p.awaitThaw()
	l.close()
}

func (p *Proxy) awaitThaw() {
	p.mu.Lock()
	thawed := p.thawed
	p.mu.Unlock()
	if thawed != nil {
		<-thawed
	}
}
