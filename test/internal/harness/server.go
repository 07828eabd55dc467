package harness

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

// ErrGone is the error of a call whose server has no process, or loses it before the answer.
var ErrGone = errors.New("the server's process is gone")

// A Handler answers a request of the host. An error becomes a JSON-RPC error.
type Handler func(params gjson.Result) (Object, error)

// A Server is an MCPL chat server. The host starts Command, which relays to this process, so that a test has both a
// real child and a script that outlives it. Like real servers, it handles one request at a time.
type Server struct {
	Command string
	Args    []string

	t        testing.TB
	mu       sync.Mutex
	handlers map[string]Handler
	slow     sync.Map // the methods whose handlers run beside the reading
	channels []string
	pids     []int
	link     *link // of the latest process
	received map[string][]gjson.Result
	serial   int
}

// A link is one process of a server. The server's mutex guards it.
type link struct {
	net.Conn
	registered bool
	waiting    map[int64]chan gjson.Result
	gone       chan struct{}
}

// NewServer returns a server with no tools, and the channels dm1, dm2, general and random.
func NewServer(t testing.TB) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	s := &Server{
		Command: program(t, "relay"), Args: []string{listener.Addr().String()},
		t: t, channels: []string{"dm1", "dm2", "general", "random"}, received: map[string][]gjson.Result{},
	}
	s.handlers = s.chatHandlers()
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go s.serve(&link{Conn: conn, waiting: map[int64]chan gjson.Result{}, gone: make(chan struct{})})
		}
	}()
	return s
}

// Handle sets how a method is answered.
func (s *Server) Handle(method string, handler Handler) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handlers[method] = handler
}

// HandleSlowly is Handle for a handler that waits, while the server goes on with other frames.
func (s *Server) HandleSlowly(method string, handler Handler) {
	s.slow.Store(method, true)
	s.Handle(method, handler)
}

// PIDs lists the processes that the host has started.
func (s *Server) PIDs() []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.pids)
}

// Received returns the parameters of everything that the host has sent with this method.
func (s *Server) Received(method string) []gjson.Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.received[method])
}

// Ready waits until the server has been started so often, and its channels are registered.
func (s *Server) Ready(starts int) {
	s.t.Helper()
	Await(s.t, fmt.Sprint("start ", starts, " of a server"), func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return len(s.pids) >= starts && s.link.registered
	})
}

// HangUp ends the server's process.
func (s *Server) HangUp() {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = s.link.Close()
}

// Call sends a request once the server is ready, and returns the whole frame that answers it.
func (s *Server) Call(method string, params Object) (gjson.Result, error) {
	s.mu.Lock()
	l := s.link
	ready := l != nil && l.registered
	s.mu.Unlock()
	if !ready {
		return gjson.Result{}, ErrGone
	}
	return s.call(l, method, params)
}

func (s *Server) call(l *link, method string, params Object) (gjson.Result, error) {
	answers := make(chan gjson.Result, 1)
	s.mu.Lock()
	s.serial++
	id := int64(s.serial)
	l.waiting[id] = answers
	s.mu.Unlock()
	l.send(Object{"id": id, "method": method, "params": params})
	select {
	case answer := <-answers:
		return answer, nil
	case <-l.gone:
		if len(answers) > 0 { // an acknowledgement counts even as a host's last word
			return <-answers, nil
		}
		return gjson.Result{}, ErrGone
	case <-time.After(Patience):
		return gjson.Result{}, fmt.Errorf("waited %s for the answer to %s", Patience, method)
	}
}

func (l *link) send(frame Object) {
	frame["jsonrpc"] = "2.0"
	line, _ := json.Marshal(frame)
	_, _ = l.Write(append(line, '\n'))
}

func (s *Server) serve(l *link) {
	defer close(l.gone)
	defer l.Close()
	lines := bufio.NewScanner(l)
	lines.Buffer(nil, 64<<20)
	if !lines.Scan() {
		return
	}
	pid, _ := strconv.Atoi(lines.Text())
	s.mu.Lock()
	s.pids, s.link = append(s.pids, pid), l
	s.mu.Unlock()
	var register sync.Once
	for lines.Scan() {
		if !gjson.Valid(lines.Text()) {
			continue // a killed host may leave half a line
		}
		frame := gjson.Parse(lines.Text())
		if _, slow := s.slow.Load(frame.Get("method").Str); slow {
			go s.take(l, frame)
		} else {
			s.take(l, frame)
		}
		if frame.Get("method").Str == "featureSets/update" {
			register.Do(func() { go s.register(l) })
		}
	}
}

func (s *Server) take(l *link, frame gjson.Result) {
	method, id := frame.Get("method").Str, frame.Get("id")
	s.mu.Lock()
	if method == "" {
		if answers := l.waiting[id.Int()]; answers != nil {
			answers <- frame
			delete(l.waiting, id.Int())
		}
		s.mu.Unlock()
		return
	}
	s.received[method] = append(s.received[method], frame.Get("params"))
	handler := s.handlers[method]
	s.mu.Unlock()
	if !id.Exists() {
		return
	}
	answer := Object{"id": json.RawMessage(id.Raw)}
	if handler == nil {
		answer["error"] = Object{"code": -32601, "message": "no such method"}
	} else if result, err := handler(frame.Get("params")); err != nil {
		answer["error"] = Object{"code": -32602, "message": err.Error()}
	} else {
		answer["result"] = result
	}
	l.send(answer)
}
