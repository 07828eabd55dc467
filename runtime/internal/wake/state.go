package wake

import (
	"crypto/sha256"
	"fmt"

	"github.com/ganglion-rt/ganglion/runtime/gate"
	"github.com/ganglion-rt/ganglion/runtime/internal/text"
)

// sampleLifeMS is how long a sample's count outlives its last wake.
const sampleLifeMS = 30 * 86_400_000

// Counters are what the rules remember.
type Counters interface {
	// Counter returns a counter for the caller to change. It is the zero Counter if there is none. A global one is the
	// same for every conversation.
	Counter(key string, global bool) *Counter
}

// A Counter covers a span of time: a debounce's burst, a rate limit's period, or a sample's life.
type Counter struct {
	FromMS  int64
	UntilMS int64
	Count   int
}

// count counts a wake into a debounce, a rate limit or a sample. It returns when the wake is due, or 0 if it is refused.
func (r *rule) count(counters Counters, req Request, nowMS int64) int64 {
	c := counters.Counter(r.key(req), r.Global)
	if c.UntilMS <= nowMS {
		*c = Counter{FromMS: nowMS}
	}
	c.Count++
	dueMS, ok := nowMS, true
	switch r.Action {
	case gate.Debounce:
		c.UntilMS = min(nowMS+r.Quiet.Milliseconds(), c.FromMS+r.MaxWait.Milliseconds())
		dueMS = c.UntilMS
	case gate.RateLimit:
		c.UntilMS = c.FromMS + r.Per.Milliseconds()
		ok = c.Count <= r.Limit
	case gate.Sample:
		c.UntilMS = nowMS + sampleLifeMS
		ok = c.Count%r.Every == 0
	}
	if !ok {
		return 0
	}
	return dueMS
}

func (r *rule) key(req Request) string {
	var value string
	switch {
	case r.By == "" || r.Action == gate.Debounce:
	case r.By == "author":
		value = req.Source + "/" + req.Message.AuthorID
	case r.By == "channel":
		value = req.Source + "/" + req.Channel
	default:
		for _, p := range req.Message.Metadata {
			if p.Key == r.By {
				value = p.Value
			}
		}
	}
	if r.Global || value != "" && r.By != "author" && r.By != "channel" { // nothing could find it to forget it
		value = fmt.Sprintf("%.16x", sha256.Sum256([]byte(value)))
	}
	return r.Name + "\n" + string(r.Action) + KeySuffix(value)
}

// KeySuffix returns how the keys end of the counters that a conversation has by an author or a channel, as SERVER/ID.
func KeySuffix(value string) string { return "\n" + text.Clip(value, 128) }
