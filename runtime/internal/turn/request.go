package turn

import (
	"cmp"
	"context"
	"errors"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/ganglion-rt/ganglion/internal/redact"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/models"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/trace"
)

// minSilence is how long a request must have gone unanswered to count as trouble, however long its turn has waited.
const minSilence = 5 * time.Second

func (t *run) ask(ctx context.Context, ask conversation.Ask) (conversation.Result, error) {
	req, size := t.setting.Answer(t.state.History, ask)
	if t.form != nil {
		t.shape(&req)
	}
	var speech conversation.Speech
	reasoning := &t.gear.model.Reasoning
	drafted := t.state.To.Channel.ID != "" && (reasoning.IsKnown() || !t.gear.model.Info.RawText)
	if reasoning.IsUnopened() {
		speech = conversation.SpeechAfterReasoning()
	}
	about, inference := t.state.Turn.About(trace.TurnText), t.session.inference // the model may outlast the run
	show := func(text string) {
		e := about
		if e.Text = text; e.Text == "" {
			return
		}
		if inference != nil {
			inference.Text(e.Text)
		}
		t.Bus.Emit(&e)
	}
	pieces := redact.Stream{Filter: t.Store.Secrets.Filter()}
	write, prose := t.draft.Writer(), conversation.Prose{Tools: t.state.Tools}
	req.OnText = func(piece string) {
		text := pieces.Add(speech.Add(piece))
		if show(text); drafted && !speech.Muted() { // what comes just before markup may be reasoning
			write(prose.Add(text))
		}
	}
	return t.generate(ctx, req, size, func(a conversation.Answered) conversation.Result {
		show(pieces.End())
		text := a.Response.Message.Text()
		reasoning.Note(a.Response, conversation.BeginsInReasoning(text))
		a.Fits = t.form.isFilledBy(text)
		return a
	})
}

func (t *run) summarise(ctx context.Context, s conversation.Summarise) (conversation.Result, error) {
	req, size := t.setting.Summary(t.state.History[:s.Entries], t.state.Turn.Progress.BadSummaries)
	return t.generate(ctx, req, size, func(a conversation.Answered) conversation.Result {
		answer := a.Response.Message
		return conversation.Summarised{Answered: a, Entries: s.Entries, Summary: prompt.SummaryEntry(answer), Transcribes: prompt.Transcribes(answer)}
	})
}

func (t *run) try(ctx context.Context, try conversation.Try) (conversation.Result, error) {
	return t.generate(ctx, t.setting.Trial(try.Trial), conversation.Measure{}, func(a conversation.Answered) conversation.Result {
		return conversation.Tried{Spent: a.Spent}
	})
}

// generate makes one attempt. It has no result if another turn paused the model first.
func (t *run) generate(ctx context.Context, req model.Request, size conversation.Measure,
	answered func(conversation.Answered) conversation.Result,
) (conversation.Result, error) {
	m, start := t.gear.model, time.Now()
	resp, err := t.send(ctx, req)
	spent := t.spent(t.agent.Name, m, start, resp.Usage)
	failure, failed := errors.AsType[*model.Error](err)
	switch {
	case err == nil:
		return answered(conversation.Answered{Response: resp, Spent: spent, Sent: size}), nil
	case errors.Is(err, models.ErrPaused):
		return nil, nil
	case !failed:
		return nil, err
	case resp.Usage.Total() == 0:
		spent = nil
	}
	return conversation.Failed{Error: failure, Spent: spent, Sent: size}, nil
}

func (p *parts) spent(agent string, m *models.Model, start time.Time, used model.Usage) *conversation.Spent {
	cost := p.setup.Load().Price(m.Provider()).Of(used)
	return &conversation.Spent{Agent: agent, Model: m.Info.ID, Took: time.Since(start), Cost: cost, Usage: used}
}

// send makes a request. If a person is due to hear of trouble before the provider has sent a byte, it tells them. A
// provider that has begun to answer is only slow, as when its model thinks.
func (t *run) send(ctx context.Context, req model.Request) (resp model.Response, err error) {
	m, state := t.gear.model, t.state
	request := models.Request{Request: req, About: state.Turn.About(""), Suspects: state.Suspects}
	tellAt := state.TellAt()
	if tellAt.IsZero() {
		return m.Generate(ctx, request)
	}

	var unanswered atomic.Bool
	traced := httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { unanswered.Store(true) }, GotFirstResponseByte: func() { unanswered.Store(false) },
	})
	done := make(chan struct{})
	go func() {
		defer close(done)
		resp, err = m.Generate(traced, request)
	}()
	var untold error
	select {
	case <-done:
	case <-time.After(max(time.Until(tellAt), minSilence)):
		if unanswered.Load() {
			untold = t.record(ctx, conversation.Overdue{})
		}
		<-done
	}
	return resp, cmp.Or(untold, err)
}
