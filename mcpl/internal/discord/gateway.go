package discord

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/disgoorg/disgo/discord"
	"github.com/disgoorg/disgo/gateway"
	"github.com/disgoorg/disgo/rest"
	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/internal/backoff"
	"github.com/ganglion-rt/ganglion/mcpl/internal/kit"
)

// The library's gateway client is not used. It identifies again without a pause when a session is refused, never notices
// that heartbeats go unanswered, and drops events that hold a component which it does not know.

const (
	intents = gateway.IntentGuilds | gateway.IntentGuildMessages | gateway.IntentDirectMessages | gateway.IntentMessageContent

	maxFrame     = 32 << 20
	maxQueued    = 256 // events; past that the socket is not read, and a resume brings the rest
	greetingTime = 30 * time.Second

	identifyGap = 5 * time.Second
	// Discord resets the token of a bot that uses all its day's identifies, so this many are left alone.
	spareIdentifies = 20
)

var errSessionLost = errors.New("the session with Discord has ended")

// A session is where to resume. Its sequence is that of the last event which was handled.
type session struct {
	ID       string `json:"id"`
	URL      string `json:"url"`
	Sequence int    `json:"sequence"`
}

type frame struct {
	Op       gateway.Opcode    `json:"op"`
	Data     json.RawMessage   `json:"d"`
	Sequence int               `json:"s"`
	Type     gateway.EventType `json:"t"`
}

// A socket is one connection to the gateway.
type socket struct {
	conn     *websocket.Conn
	sequence atomic.Int64 // the last that was read
	waiting  atomic.Bool  // for a heartbeat's answer
}

func (l *listener) dial(ctx context.Context) (*socket, error) {
	open := func(address string) (*socket, error) {
		ctx, cancel := context.WithTimeout(ctx, greetingTime)
		defer cancel()
		address = fmt.Sprintf("%s/?v=%d&encoding=json", strings.TrimSuffix(address, "/"), gateway.Version)
		conn, _, err := websocket.Dial(ctx, address, nil) //nolint:bodyclose // the library closes it
		return &socket{conn: conn}, err
	}
	if l.session.ID != "" {
		if s, err := open(l.session.URL); err == nil {
			return s, nil
		}
	}
	var info discord.GatewayBot
	if err := l.api.get(ctx, rest.GetGatewayBot.Compile(nil), &info); err != nil {
		return nil, err
	}
	if l.session.ID == "" {
		if err := l.spendIdentify(ctx, info.SessionStartLimit); err != nil {
			return nil, err
		}
	}
	return open(info.URL)
}

// spendIdentify spaces identifies, across restarts too. Once half are used, it spreads the rest over what is left of the day.
func (l *listener) spendIdentify(ctx context.Context, limit discord.SessionStartLimit) error {
	gap, reset := identifyGap, time.Duration(limit.ResetAfter)*time.Millisecond
	if limit.Remaining <= spareIdentifies {
		return fmt.Errorf("the bot has nearly used its day's logins to Discord: %w", kit.Limited(reset))
	} else if limit.Remaining < limit.Total/2 {
		gap = max(gap, reset/time.Duration(limit.Remaining))
	}
	last, err := l.host.Cursor("identified")
	if err != nil {
		return err
	}
	at, _ := time.Parse(time.RFC3339Nano, last)
	if err := backoff.Sleep(ctx, min(gap, time.Until(at.Add(gap)))); err != nil {
		return err
	}
	return l.host.SetCursor("identified", time.Now().Format(time.RFC3339Nano))
}

// connect handles the events of one connection. Those that were read before it ended are still handled.
func (l *listener) connect(ctx context.Context) error {
	s, err := l.dial(ctx)
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	defer func() { _ = s.conn.CloseNow() }() // a normal closure would end the session
	reading, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	interval, err := s.greet(reading, l.token, l.session)
	if err != nil {
		return err
	}
	events := make(chan frame, maxQueued)
	running.Go(func() { stop(s.beat(reading, interval)) })
	running.Go(func() {
		defer close(events)
		stop(s.read(reading, events))
	})
	if err := l.handleAll(ctx, events); err != nil {
		return err
	}
	if err = context.Cause(reading); errors.Is(err, errSessionLost) {
		l.session = session{}
		return errors.Join(err, l.saveSession())
	}
	return err
}

// handleAll handles events until there are no more, and fills gaps between them.
func (l *listener) handleAll(ctx context.Context, events <-chan frame) (err error) {
	for due := time.After(0); err == nil; {
		select {
		case <-due:
			err = l.fillGaps(ctx)
			due = time.After(gapPause)
		case event, more := <-events:
			if !more {
				return nil
			}
			if err = l.handle(ctx, event); err == nil {
				l.session.Sequence = event.Sequence
				err = l.saveSession()
			}
		}
	}
	return err
}

func (l *listener) saveSession() error {
	encoded, _ := json.Marshal(l.session) // strings and a number always encode
	return l.host.SetCursor("session", string(encoded))
}

func (s *socket) send(ctx context.Context, op gateway.Opcode, data gateway.MessageData) error {
	ctx, cancel := context.WithTimeout(ctx, greetingTime)
	defer cancel()
	return wsjson.Write(ctx, s.conn, struct {
		Op   gateway.Opcode      `json:"op"`
		Data gateway.MessageData `json:"d"`
	}{op, data})
}

// greet resumes a session, or begins one, and returns the time between heartbeats.
func (s *socket) greet(ctx context.Context, token string, from session) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, greetingTime)
	defer cancel()
	s.conn.SetReadLimit(maxFrame)
	var hello frame
	if err := wsjson.Read(ctx, s.conn, &hello); err != nil {
		return 0, err
	}
	interval := time.Duration(gjson.GetBytes(hello.Data, "heartbeat_interval").Int()) * time.Millisecond
	if hello.Op != gateway.OpcodeHello || interval <= 0 {
		return 0, errors.New("the Discord gateway did not say hello")
	}
	if s.sequence.Store(int64(from.Sequence)); from.ID != "" {
		return interval, s.send(ctx, gateway.OpcodeResume, gateway.MessageDataResume{Token: token, SessionID: from.ID, Seq: from.Sequence})
	}
	return interval, s.send(ctx, gateway.OpcodeIdentify, gateway.MessageDataIdentify{
		Token: token, Intents: intents, Properties: gateway.IdentifyCommandDataProperties{OS: runtime.GOOS, Browser: "ganglion", Device: "ganglion"},
	})
}

func (s *socket) heartbeat(ctx context.Context) error {
	var last gateway.MessageData // null until there has been an event
	if n := s.sequence.Load(); n > 0 {
		last = gateway.MessageDataHeartbeat(n)
	}
	return s.send(ctx, gateway.OpcodeHeartbeat, last)
}

func (s *socket) beat(ctx context.Context, interval time.Duration) error {
	for wait := rand.N(interval); backoff.Sleep(ctx, wait) == nil; wait = interval { //nolint:gosec // it only spreads the load
		if s.waiting.Swap(true) {
			return errors.New("the Discord gateway did not answer a heartbeat")
		} else if err := s.heartbeat(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *socket) read(ctx context.Context, events chan<- frame) error {
	for {
		var f frame
		if err := wsjson.Read(ctx, s.conn, &f); err != nil {
			return explainClose(err)
		}
		switch f.Op {
		case gateway.OpcodeDispatch:
			s.sequence.Store(int64(f.Sequence))
			select {
			case events <- f:
			case <-ctx.Done():
				return ctx.Err()
			}
		case gateway.OpcodeHeartbeatACK:
			s.waiting.Store(false)
		case gateway.OpcodeHeartbeat:
			if err := s.heartbeat(ctx); err != nil {
				return err
			}
		case gateway.OpcodeReconnect, gateway.OpcodeInvalidSession:
			if f.Op == gateway.OpcodeInvalidSession && string(f.Data) != "true" {
				return errSessionLost
			}
			return errors.New("the Discord gateway asked for a new connection")
		default:
		}
	}
}

func explainClose(err error) error {
	switch code := int(websocket.CloseStatus(err)); code {
	case 4004:
		return badToken
	case 4014:
		return noIntent
	case 4003, 4007, 4009: // not authenticated, a bad sequence, timed out
		return errSessionLost
	case 4011:
		return kit.Refusal("the bot is in so many Discord servers that it needs shards, which this server does not have")
	case 4010, 4012, 4013:
		return kit.Refusef("the Discord gateway no longer takes this client (%d); upgrade Ganglion", code)
	}
	return err
}
