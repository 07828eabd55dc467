// Package chat is a conversation with a runtime in a terminal. The terminal is an in-process server, with a
// direct-message channel and whichever others the user joins, so its messages go the way of any other.
package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

const (
	// ServerID names the terminal among the servers.
	ServerID      = "terminal"
	directChannel = "dm"
	actor         = "ganglion chat" // who is recorded for a verdict or an undo
	// patience is how long piped input waits for a model that keeps failing.
	patience = 30 * time.Second
)

// Nobody else is on a terminal's channels, so any name is the agent's.
var mention = regexp.MustCompile(`(^|[\s(])@[\pL\pN_]`)

// A Session is one chat. All of its state belongs to the goroutine in Run.
type Session struct {
	rt       *runtime.Runtime
	config   func() runtime.Config
	terminal *Terminal
	local    *runtime.Local
	events   *runtime.Subscription
	replies  chan reply
	outcomes chan outcome

	channel string // where the user is
	awaited string // the message that holds the prompt back, if one does
	next    *input // a line of piped input that waits for that
	open    int    // messages with no outcome yet
	parked  int
	failing time.Time // since when the model has failed, if it does
	display *display
	questions
}

type reply struct {
	runtime.Reply
	shown chan struct{}
}

type outcome struct {
	sent *runtime.Sent
	runtime.Outcome
	err error
}

type input struct {
	line string
	err  error
}

// New adds the terminal to a runtime that has not started yet.
func New(rt *runtime.Runtime, config func() runtime.Config, terminal *Terminal) *Session {
	s := &Session{
		rt: rt, config: config, terminal: terminal, channel: directChannel, display: &display{terminal: terminal},
		replies: make(chan reply), outcomes: make(chan outcome),
	}
	s.events = rt.Subscribe(shownKinds...)
	s.local = rt.Local(ServerID, s.receive)
	return s
}

// receive confirms a reply only once it is shown. One that comes too late stays stored for the next chat.
func (s *Session) receive(ctx context.Context, r runtime.Reply) error {
	shown := make(chan struct{})
	select {
	case s.replies <- reply{r, shown}:
		<-shown
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Run chats until the input ends, or ctx does. At the end of piped input it waits for the replies that are due.
func (s *Session) Run(ctx context.Context) error {
	defer s.terminal.Close()
	defer s.events.Close()
	if err := errors.Join(s.greet(ctx), s.askNext(ctx)); err != nil {
		return err
	}
	inputs := make(chan input, 1)
	var reading, exhausted bool
	for !exhausted || s.open > 0 {
		var typed <-chan input
		switch {
		case reading || exhausted:
		case s.awaited != "" && s.terminal.interactive():
			typed = s.terminal.keys.typed()
		case s.next != nil && s.awaited == "":
			inputs <- *s.next
			reading, s.next = true, nil
		case s.next == nil:
			reading, s.display.streaming = true, false
			prompt := s.display.prompt(s.channel)
			go func() {
				line, err := s.terminal.readLine(prompt)
				inputs <- input{line, err}
			}()
		}
		var err error
		select {
		case <-ctx.Done():
			return nil
		case in := <-inputs:
			if reading = false; s.awaited != "" && commandOf(in.line) != "/stop" { // a script's other lines keep their order
				s.next = &in
			} else if err = in.err; err == nil {
				err = s.take(ctx, strings.TrimSpace(in.line))
			}
		case in := <-typed:
			if !strings.HasSuffix(in.line, "\n") || strings.HasPrefix(in.line, "/") && commandOf(in.line) == "" {
				s.terminal.keys.keep(in)
			} else { // a message steers the running turn
				err = s.take(ctx, strings.TrimSpace(in.line))
			}
		case e, open := <-s.events.Events():
			if !open {
				return nil
			}
			err = s.observe(e)
		case r := <-s.replies:
			err = s.catchUp()
			s.display.showReply(r.Reply, s.channel)
			close(r.shown)
		case o := <-s.outcomes:
			err = errors.Join(s.catchUp(), s.settle(ctx, o))
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, io.EOF) && s.terminal.interactive():
			s.terminal.Replies.Printf("\n")
			return nil
		case errors.Is(err, io.EOF):
			exhausted = true
		case err != nil:
			return err
		}
	}
	if s.parked > 0 {
		return fmt.Errorf("%d of the messages got no answer, and are parked", s.parked)
	}
	return nil
}

func (s *Session) greet(ctx context.Context) error {
	status, err := s.rt.Status(ctx)
	if err != nil {
		return err
	}
	if status.State == runtime.StateQuiesced {
		return errors.New(`this data directory is quiesced, so nothing would answer; run it, and then "ganglion resume"`)
	}
	if status.State == runtime.StateFollowing { // replies go to the leader's servers, and the terminal is not among them
		return errors.New(`another node leads this shard, and a chat has to lead it; use "ganglion send --wait" on a running node, or stop them all first`)
	}
	config := s.config()
	agent := config.Agents[max(0, slices.IndexFunc(config.Agents, func(a runtime.Agent) bool { return a.Name == config.DefaultAgent }))]
	s.display.agent = agent.Name
	if info := agent.Model.Info(); info.Provider == "echo" {
		s.terminal.Notes.Printf("%s has the echo model, which only repeats you.\nFor a real one, set ANTHROPIC_API_KEY or see \"ganglion init\".\n", s.display.agent)
	} else {
		s.terminal.Notes.Printf("%s has the model %s, through the %s provider.\n", s.display.agent, info.ID, info.Provider)
	}
	if s.terminal.interactive() {
		s.display.showHelp()
	}
	return nil
}

// take acts on a line: a command, or else a message.
func (s *Session) take(ctx context.Context, line string) error {
	if taken, err := s.takeAnswer(ctx, line); taken {
		return err
	}
	command, rest, _ := strings.Cut(line, " ")
	rest = strings.TrimSpace(rest)
	switch command = cmp.Or(commandOf(line), command); command {
	case "":
	case "/stop", "/new", "/undo":
		if rest != "" {
			return s.send(ctx, line)
		}
		return s.control(ctx, command)
	case "/quit", "/exit":
		return io.EOF
	case "/approvals":
		s.passed = nil
		return s.askNext(ctx)
	case "/help":
		s.display.showHelp()
	case "/dm":
		s.channel = directChannel
		return s.send(ctx, rest)
	case "/join":
		if name := strings.TrimPrefix(rest, "#"); name != "" && !strings.ContainsAny(name, " \n") {
			s.channel = "#" + name
		} else {
			s.display.note("name one channel, as in /join #general")
		}
	default: // a policy may have commands of its own
		return s.send(ctx, line)
	}
	return nil
}

func (s *Session) send(ctx context.Context, text string, tags ...string) error {
	if text == "" {
		return nil
	}
	user := cmp.Or(os.Getenv("USER"), os.Getenv("USERNAME"), "you")
	m := runtime.Message{
		Channel: s.channel, ChannelKind: mcpl.KindChannel, Text: text, AuthorID: user, AuthorName: user, Mention: mention.MatchString(text),
		Tags: tags,
	}
	if s.channel == directChannel {
		m.ChannelKind = mcpl.KindDM
	}
	sent, err := s.local.Send(ctx, m)
	if err != nil {
		return err
	}
	s.await(ctx, sent)
	return nil
}

// await holds the prompt back until a message has its outcome.
func (s *Session) await(ctx context.Context, sent *runtime.Sent) {
	s.open++
	s.awaited, s.display.streaming = cmp.Or(s.awaited, sent.ID), s.terminal.interactive()
	go func() {
		result, err := sent.Wait(ctx)
		select {
		case s.outcomes <- outcome{sent, result, err}:
		case <-ctx.Done():
		}
	}()
}

func (s *Session) settle(ctx context.Context, o outcome) error {
	s.open--
	if o.sent.ID == s.awaited {
		s.awaited = ""
	}
	if o.Kind == record.OutcomeParked {
		s.parked++
	}
	s.display.showOutcome(o.Outcome)
	if o.Kind == record.OutcomeAwaiting {
		s.waiting = append(s.waiting, o.sent)
	}
	if o.err != nil || s.open > 0 {
		return o.err
	}
	return s.askNext(ctx)
}

// catchUp shows the events that have already happened, so that a reply comes after the decision behind it.
func (s *Session) catchUp() error {
	for range len(s.events.Events()) {
		if err := s.observe(<-s.events.Events()); err != nil {
			return err
		}
	}
	return nil
}

func (s *Session) observe(e trace.Event) error {
	s.display.showEvent(e, s.channel)
	if e.Server != ServerID {
		return nil
	}
	switch e.Kind {
	case trace.WakeDelayed:
		s.awaited = ""
	case trace.ModelAnswered:
		s.failing = time.Time{}
	case trace.TurnDelayed:
		if s.terminal.interactive() {
			s.awaited = ""
			break
		}
		if s.failing.IsZero() {
			s.failing = time.Now()
		}
		if time.Since(s.failing)+e.Duration > patience {
			return fmt.Errorf("gave up waiting for the model: %s", e.Error)
		}
	}
	return nil
}
