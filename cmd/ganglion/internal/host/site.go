package host

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"reflect"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

const closeTimeout = 500 * time.Millisecond

// A site is one HTTP listener, whose handler can be replaced. The zero site is off.
type site struct {
	server  *http.Server
	current *atomic.Pointer[tenure]
}

// A tenure is a handler for as long as it is in force. Its requests end with it, so that a token that was replaced
// does not keep a stream of events open.
type tenure struct {
	handler http.Handler
	ctx     context.Context
	end     context.CancelFunc
}

func (s *site) serve(listener net.Listener, handler http.Handler, log *zap.Logger) {
	current := new(atomic.Pointer[tenure])
	errorLog, _ := zap.NewStdLogAt(log, zap.WarnLevel)
	server := &http.Server{
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10, ErrorLog: errorLog,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			t := current.Load()
			ctx, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(t.ctx, cancel)()
			t.handler.ServeHTTP(w, r.WithContext(ctx))
		}),
	}
	*s = site{server, current}
	s.replace(handler)
	go server.Serve(listener) //nolint:errcheck // it ends only with the server
}

func (s *site) replace(handler http.Handler) {
	next := &tenure{handler: handler}
	next.ctx, next.end = context.WithCancel(context.Background())
	if old := s.current.Swap(next); old != nil {
		old.end()
	}
}

func (s *site) close() {
	if s.server == nil {
		return
	}
	s.current.Load().end()
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if s.server.Shutdown(ctx) != nil {
		_ = s.server.Close()
	}
}

// A move is a change to a site for which everything that can fail has been done.
type move struct {
	site     *site
	name     string
	handler  http.Handler // nil turns the site off
	listener net.Listener // nil keeps its address
	log      *zap.Logger
}

type moves []move

// prepareSites opens the listeners that file asks for, beside the ones in use.
func (h *Host) prepareSites(file *config.File) (moves, error) {
	var prepared moves
	prepare := func(s *site, name, key, old, address string, handler http.Handler) (err error) {
		m := move{site: s, name: name, handler: handler, log: h.opts.Log.Logger}
		if handler != nil && (s.server == nil || address != old) {
			if m.listener, err = net.Listen("tcp", address); err != nil {
				prepared.abandon()
				return fmt.Errorf("%s: %w", key, err)
			} else if s == &h.webhooks { // it alone faces strangers
				m.listener = &crowd{Listener: m.listener}
			}
		}
		prepared = append(prepared, m)
		return nil
	}
	if c := file.Console; h.console.server == nil || !reflect.DeepEqual(c, h.file.Console) {
		handler, err := h.consoleHandler(c)
		if err == nil {
			err = prepare(&h.console, "console", "console.listen", h.file.Console.Listen, c.Listen, handler)
		}
		if err != nil {
			return nil, err
		}
	}
	if m := file.Metrics; h.metrics.server == nil || m != h.file.Metrics {
		var handler http.Handler
		if m.Listen != "" {
			handler = h.monitor()
		}
		if err := prepare(&h.metrics, "metrics", "metrics.listen", h.file.Metrics.Listen, m.Listen, handler); err != nil {
			return nil, err
		}
	}
	if address := file.WebhookListen; h.webhooks.server == nil || address != h.file.WebhookListen {
		var handler http.Handler
		if address != "" {
			handler = h.Runtime.Webhooks()
		}
		if err := prepare(&h.webhooks, "webhooks", "webhook_listen", h.file.WebhookListen, address, handler); err != nil {
			return nil, err
		}
	}
	return prepared, nil
}

func (h *Host) consoleHandler(c config.Console) (http.Handler, error) {
	if c.Listen == "" {
		return nil, nil
	}
	hosts := append([]string{c.Listen}, c.Hosts...)
	return admin.Console(h.Runtime, admin.ConsoleOptions{Token: c.Token, Hosts: hosts, Control: c.Control, Redactor: h.opts.Redactor})
}

func (ms moves) commit() {
	for _, m := range ms {
		if m.handler != nil && m.listener == nil {
			m.site.replace(m.handler)
			continue
		}
		m.site.close()
		*m.site = site{}
		if m.listener != nil {
			m.site.serve(m.listener, m.handler, m.log)
			m.log.Info("serving the "+m.name, zap.String("url", "http://"+m.listener.Addr().String()+"/"))
		}
	}
}

func (ms moves) abandon() {
	for _, m := range ms {
		if m.listener != nil {
			_ = m.listener.Close()
		}
	}
}
