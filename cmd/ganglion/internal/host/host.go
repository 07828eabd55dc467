// Package host is a runtime as the CLI runs it: with its configuration file, its admin socket, the listeners that the
// file asks for, and the ways to reload.
package host

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/admin"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/logging"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/otlp"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/watch"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

// stopTimeout leaves a margin inside the ten seconds that a stop may take.
const stopTimeout = 9 * time.Second

// flushTimeout bounds the wait for the collector at a stop, and fits in that margin.
const flushTimeout = 800 * time.Millisecond

// Options say what a [Host] runs.
type Options struct {
	Load     func() (*config.File, error)
	Watch    func() []string // the files whose change is a reload; nil watches none
	Log      *logging.Log
	Redactor *admin.Redactor
}

// A Host runs once.
type Host struct {
	Runtime *runtime.Runtime

	opts       Options
	hangups    chan os.Signal
	watcher    *watch.Watcher
	tracing    config.Tracing           // as at the start
	tracer     *sdktrace.TracerProvider // nil without tracing
	monitor    func() http.Handler
	life       context.Context // ends when the host begins to stop
	end        context.CancelFunc
	background sync.WaitGroup

	mu                                 sync.Mutex // held for a whole reload
	file                               *config.File
	socket, console, metrics, webhooks site
}

// New loads the configuration, and starts nothing.
func New(opts Options) (*Host, error) {
	h := &Host{opts: opts, hangups: make(chan os.Signal, 1)}
	h.life, h.end = context.WithCancel(context.Background())
	var err error
	if h.file, err = h.load(); err != nil {
		return nil, err
	}
	opts.Log.Configure(h.file.Log)
	if h.tracing = h.file.Tracing; h.tracing.Endpoint != "" {
		h.tracer = otlp.NewProvider(h.tracing, h.file.Runtime.Version, opts.Log.Logger)
		h.file.Runtime.TracerProvider = h.tracer
	}
	if h.Runtime, err = runtime.New(h.file.Runtime); err != nil {
		return nil, err
	}
	h.monitor = sync.OnceValue(func() http.Handler { return admin.Monitor(h.Runtime) })
	if opts.Watch != nil {
		if h.watcher, err = watch.New(opts.Watch); err != nil {
			return nil, err
		}
	}
	return h, nil
}

func (h *Host) load() (*config.File, error) {
	file, err := h.opts.Load()
	if err != nil {
		return nil, err
	}
	file.Runtime.Logger = h.opts.Log.Logger
	return file, nil
}

// Config returns the configuration in force.
func (h *Host) Config() runtime.Config {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.file.Runtime
}

// Run starts the host, calls serve, and stops when that returns. serve's context ends with ctx or with the runtime.
// It is no error for ctx to end, even during the start.
func (h *Host) Run(ctx context.Context, serve func(context.Context) error) (err error) {
	defer func() { err = errors.Join(err, h.stop()) }()
	if err := h.start(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	h.background.Go(func() {
		for {
			select {
			case <-h.hangups:
				h.reloadUnasked("SIGHUP")
			case <-h.Runtime.Done():
				cancel()
				return
			case <-h.life.Done():
				return
			}
		}
	})
	if h.watcher != nil {
		h.background.Go(func() { h.watcher.Run(h.life, func() { h.reloadUnasked("a changed file") }) })
	}
	return serve(ctx)
}

// ReloadOnHangup makes SIGHUP a reload. One that comes during the start waits for its end.
func (h *Host) ReloadOnHangup() { signal.Notify(h.hangups, syscall.SIGHUP) }

func (h *Host) start(ctx context.Context) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.warn(h.file.Warnings)
	// The runtime goes first: it takes the directory, so a second host never touches the socket of the first.
	if err := h.Runtime.Start(ctx); err != nil {
		return err
	}
	sites, err := h.prepareSites(h.file)
	if err != nil {
		return err
	}
	sites.commit()
	listener, err := admin.Listen(h.file.Runtime.Dir)
	if err != nil {
		return err
	}
	h.socket.serve(listener, admin.API(h.Runtime, admin.Options{Reload: h.reload, Redactor: h.opts.Redactor}), h.opts.Log.Logger)
	h.background.Go(releaseMemory)
	return nil
}

func (h *Host) stop() error {
	h.end()
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	err := h.Runtime.Stop(ctx)
	h.flushSpans()
	if ctx.Err() != nil {
		return err // what is stuck may be a reload, which holds the lock
	}
	h.mu.Lock()
	sites := []site{h.socket, h.console, h.metrics, h.webhooks}
	h.mu.Unlock()
	var closing sync.WaitGroup
	for _, s := range sites {
		closing.Go(s.close)
	}
	closing.Wait()
	h.background.Wait()
	return err
}

func (h *Host) flushSpans() {
	if h.tracer == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), flushTimeout)
	defer cancel()
	if err := h.tracer.Shutdown(ctx); err != nil {
		h.opts.Log.Warn("the collector at tracing.endpoint did not take the last spans in time", zap.Error(err))
	}
}

func (h *Host) warn(warnings config.Problems) {
	for _, warning := range warnings {
		h.opts.Log.Warn("configuration", zap.Stringer("problem", warning))
	}
}
