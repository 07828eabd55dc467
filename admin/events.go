package admin

import (
	"net/http"
	"strconv"
	"time"

	"github.com/ganglion-rt/ganglion/internal/adminwire"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const eventWriteTimeout = time.Minute

// events streams trace events as lines of JSON, until the reader leaves or the runtime stops.
func (s *server) events(w http.ResponseWriter, r *http.Request) {
	var kinds []trace.Kind
	for _, kind := range r.URL.Query()["kind"] {
		kinds = append(kinds, trace.Kind(kind))
	}
	subscription := s.rt.Subscribe(kinds...)
	defer subscription.Close()

	control := http.NewResponseController(w)
	// The deadline stands only during a write, since the next event or the stream's end may come much later.
	bound := func() { _ = control.SetWriteDeadline(time.Now().Add(eventWriteTimeout)) }
	defer bound()
	write := func(e trace.Event) bool {
		line, err := s.encode(e)
		if err == nil {
			bound()
			_, err = w.Write(line)
		}
		return err == nil
	}
	w.Header().Set("Content-Type", "application/x-ndjson")
	var reported uint64
	for control.Flush() == nil {
		_ = control.SetWriteDeadline(time.Time{})
		select {
		case <-r.Context().Done():
			return
		case e, open := <-subscription.Events():
			if !open || !write(e) {
				return
			}
		}
		if dropped := subscription.Dropped(); dropped > reported {
			write(trace.Event{Kind: adminwire.EventsDropped, Time: time.Now(), Text: strconv.FormatUint(dropped-reported, 10)})
			reported = dropped
		}
	}
}
