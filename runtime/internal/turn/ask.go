package turn

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/callback"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

// askPauses is how many of its provider's pauses in a row a one-shot run sits out. Someone is waiting for it.
const askPauses = 4

// OneShots are the runs that belong to no conversation: a program's questions, and servers' inferences.
type OneShots struct {
	*parts
	freed signal

	mu      sync.Mutex
	running int
}

// Ask runs an agent once, on a history of its own that is not stored. An empty name means the default agent.
// form may be nil.
func (o *OneShots) Ask(ctx context.Context, name, question string, form *Form) (answer string, err error) {
	setup := o.setup.Load()
	agent := setup.Agents[cmp.Or(name, setup.Default)]
	if agent == nil {
		return "", fmt.Errorf("there is no agent %q", name)
	}
	if err := o.enter(ctx); err != nil {
		return "", err
	}
	defer o.leave()

	notes := &scratch{turns: o.turns, agent: agent.Name}
	turn := &conversation.Turn{Conversation: conversation.Conversation{Agent: agent.Name}, Started: time.Now(), Outcome: record.TurnRunning}
	turn.Wake.Content = []content.Block{content.Text(question)}
	t := newRun(o.parts, notes, turn)
	ctx, span := t.beginSpan(ctx)
	defer func() { span.Finish(err) }()
	first, _ := prompt.Question(question, o.equip(setup, agent, turn).room, turn.Started.In(setup.Zone), // keeping in memory cannot fail
		func(text string) (int64, error) { return notes.Keep(ctx, text) })
	first.ID, notes.lastID = 1, 1
	if t.form = form; form != nil {
		first.Message.Content = append(first.Message.Content, prompt.Form(form.Schema)...)
	}
	t.state.History = conversation.History{first}

	if form != nil {
		return o.fillIn(ctx, t, notes)
	}
	if err := o.finish(ctx, t); err != nil {
		return "", err
	}
	return answerOf(t.end)
}

// finish takes a run to its end, and sits out its waits.
func (o *OneShots) finish(ctx context.Context, t *run) error {
	for pauses, rounds := 0, 0; ; {
		if err := t.proceed(ctx); err != nil || t.end.Outcome != "" {
			return err
		}
		if now := t.state.Turn.Progress.Rounds; now > rounds {
			pauses, rounds = 0, now
		}
		if err := o.sitOut(ctx, t, &pauses); err != nil {
			return err
		}
		t.state.Turn.Wait, t.gear = conversation.Wait{}, gear{}
	}
}

func answerOf(end conversation.End) (string, error) {
	switch {
	case end.Flaw.IsZero() && end.Answer != "":
		return end.Answer, nil
	case end.Flaw.IsZero():
		return "", fmt.Errorf("there is no answer: %w", end.Why)
	}
	return "", fmt.Errorf("there is no whole answer: %w", end.Flaw)
}

// sitOut waits on the caller's goroutine for what a stored turn would give up its worker for, unless that is hopeless.
func (o *OneShots) sitOut(ctx context.Context, t *run, pauses *int) error {
	wait := t.state.Turn.Wait
	waiting, cancel := context.WithDeadline(ctx, wait.Until)
	defer cancel()
	switch wait.For.Code {
	case cause.Budget:
		return fmt.Errorf("%w is spent", wait.For)
	case cause.ToolList:
		_ = o.Fleet.Registry().AwaitTools(waiting, wait.For.Detail) // the run goes on with the tools that there are
	default:
		m, _ := t.gear.chain.Soonest()
		failure, _ := m.Failure()
		if *pauses++; failure != nil && (failure.Kind != model.Transient || *pauses > askPauses) {
			return failure
		} else if *pauses > askPauses {
			return wait.For
		}
		var recovered <-chan struct{}
		if t.awaitedModel {
			recovered = m.Recovered()
		}
		select {
		case <-recovered:
		case <-waiting.Done():
		}
		t.awaitedModel = false
	}
	return context.Cause(ctx)
}

// enter waits for a place among the one-shot runs, which have as many as turns do.
func (o *OneShots) enter(ctx context.Context) error {
	for {
		freed := o.freed.next()
		o.mu.Lock()
		room := o.running < o.setup.Load().Turns
		if room {
			o.running++
		}
		o.mu.Unlock()
		if room {
			return nil
		}
		if o.Callbacks.Within(ctx) {
			return callback.ErrReentrant
		}
		select {
		case <-freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func (o *OneShots) leave() {
	o.mu.Lock()
	o.running--
	o.mu.Unlock()
	o.freed.raise()
}

// scratch is the ledger of a one-shot run. Only what it spends and posts is stored.
type scratch struct {
	turns  store.Turns
	agent  string
	lastID int64

	mu    sync.Mutex
	texts []string
}

func (s *scratch) commit(ctx context.Context, _ *conversation.Turn, step *conversation.Step) error {
	for i := range step.Entries {
		s.lastID++
		step.Entries[i].ID = s.lastID
	}
	if step.Spent == nil && step.Posts == nil {
		return nil
	}
	return s.turns.Aside(context.WithoutCancel(ctx), s.agent, step.Spent, step.Posts)
}

func (s *scratch) Keep(_ context.Context, text string) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.texts = append(s.texts, text)
	return int64(len(s.texts)), nil
}

func (s *scratch) hasTexts() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.texts) > 0
}

func (s *scratch) Read(_ context.Context, id int64, offset, limit int) (string, int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id < 1 || id > int64(len(s.texts)) {
		return "", 0, fmt.Errorf("stored text %d: %w", id, record.ErrNotFound)
	}
	text := s.texts[id-1]
	rest := text[min(offset, len(text)):]
	return rest[:min(limit, len(rest))], len(text), nil
}
