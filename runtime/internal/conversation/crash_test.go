package conversation_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	c "github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/internal/prompt"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

var (
	seeds     = flag.Uint64("machine.seeds", 200, "how many turns the property test runs")
	firstSeed = flag.Uint64("machine.seed", 0, "the seed of its first")
)

const room = 1500

// A world runs one turn against a moody provider and tools, and crashes at random: between an action and its commit,
// or between two steps. A crash keeps only the rows, from which the state is built again.
type world struct {
	*rand.Rand
	t    *testing.T
	seed uint64

	// The rows.
	turn    []byte
	entries []c.Entry
	hidden  map[int64]bool

	// What a crash loses.
	state    c.State
	gathered bool
	underWay map[int]bool
	cleared  map[int]bool // committed as running, and free to leave

	// The outside.
	now          time.Time
	poisonedTool string
	refused      map[string]bool
	status       int // with which poison is refused
	calls        int
	left         map[string]int // by the call's id, how often it left
	cutOff       map[string]bool
	posts        []string
	parked       []int64
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("-machine.seed=%d: %s", w.seed, fmt.Sprintf(format, args...))
}

func (w *world) text(tokens int) string {
	if w.IntN(12) == 0 {
		return "POISON"
	}
	return strings.Repeat("abc", w.IntN(tokens)+1)
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 1)), t: t, seed: seed, now: time.Unix(1e9, 0),
		hidden: map[int64]bool{}, refused: map[string]bool{}, left: map[string]int{}, cutOff: map[string]bool{},
	}
	w.poisonedTool, w.status = []string{"", "", "", "odd"}[w.IntN(4)], []int{400, 500}[w.IntN(2)]
	add := func(e c.Entry, role model.Role) {
		e.ID, e.Message = int64(len(w.entries)+1), model.Message{Role: role, Content: []content.Block{content.Text(w.text(150))}}
		w.entries = append(w.entries, e)
	}
	for range w.IntN(8) {
		add(c.Entry{Turn: 1, Kind: record.EntryMessage, Woke: true}, model.User)
		add(c.Entry{Turn: 1, Kind: record.EntryAssistant}, model.Assistant)
	}
	for range 1 + w.IntN(3) {
		add(c.Entry{Turn: 2, Kind: record.EntryMessage, Woke: true, Delivery: int64(len(w.entries) + 1)}, model.User)
	}
	w.turn, _ = json.Marshal(c.Turn{ID: 2, Outcome: record.TurnRunning, Started: w.now, Progress: c.Progress{SealedFor: room}})
	w.crash()
	return w
}

func (w *world) stored() (s c.State) {
	if err := json.Unmarshal(w.turn, &s.Turn); err != nil {
		w.fail("%v", err)
	}
	s.History = w.storedHistory()
	return s
}

func (w *world) storedHistory() (h c.History) {
	for _, e := range w.entries {
		if !w.hidden[e.ID] {
			h = h.Add(e)
		}
	}
	return h
}

func (w *world) crash() {
	w.state, w.gathered, w.underWay, w.cleared = w.stored(), false, map[int]bool{}, map[int]bool{}
	for _, call := range w.state.Turn.Calls {
		w.cutOff[call.ID] = w.cutOff[call.ID] || call.State == c.CallRunning
	}
}

func (w *world) commit(result c.Result) {
	step := c.Apply(w.state, result)
	for i := range step.Entries {
		e := &step.Entries[i]
		e.ID, e.Turn = int64(len(w.entries)+1), 2
		w.entries = append(w.entries, *e)
	}
	for _, id := range step.Hide {
		w.hidden[id] = true
	}
	if id := step.Withhold.Entry; id != 0 {
		if w.entries[id-1].Withheld = step.Withhold.Part; !poisoned(w.entries[id-1].Message) {
			w.fail("innocent entry %d was withheld", id)
		}
	}
	if refused := step.RefusedTools; refused != nil {
		if w.refused[refused.Name] = true; refused.Name == "" || refused.Name != w.poisonedTool {
			w.fail("innocent tools were blamed: %+v", refused)
		}
	}
	for _, post := range step.Posts {
		w.posts = append(w.posts, post.Text)
	}
	w.parked = append(w.parked, step.Park...)
	w.state = w.state.After(step)
	w.turn, _ = json.Marshal(w.state.Turn)

	ids := func(h c.History) (list []string) {
		for _, e := range h {
			list = append(list, fmt.Sprint(e.ID, e.Withheld))
		}
		return list
	}
	if inMemory, stored := ids(w.state.History), ids(w.storedHistory()); !slices.Equal(inMemory, stored) {
		w.fail("the history is %v in memory, and %v from the rows", inMemory, stored)
	}
}

func poisoned(messages ...model.Message) bool {
	encoded, _ := json.Marshal(messages)
	return strings.Contains(string(encoded), "POISON")
}

func (w *world) observe() prompt.Setting {
	s := &w.state
	prompt.Measure(s.History)
	setting := prompt.Setting{Turn: 2, Room: room, Model: model.Info{MaxTokens: 200}}
	s.Facts = c.Facts{
		Now: w.now, To: modules.Place{Channel: modules.Channel{ID: "dm"}}, MaxRounds: 6, Room: room, KeptRoom: room, Gathered: w.gathered,
		Paused: w.IntN(20) == 0, Surplus: setting.Surplus(s.History),
	}
	for _, name := range []string{"write", "read", "odd", "other"} {
		if !w.refused[name] {
			s.Tools, setting.Tools = append(s.Tools, name), append(setting.Tools, content.Tool{Name: name})
		}
	}
	for i, call := range s.Turn.Calls {
		s.Lanes = append(s.Lanes, c.Lane{Name: laneOf(call.Name), ReadOnly: call.Name == "read", UnderWay: w.underWay[i]})
	}
	return setting
}

func laneOf(tool string) string {
	if tool == "other" {
		return "b"
	}
	return "a"
}

// provide checks a request as a provider would, and returns its failure, if it has one.
func (w *world) provide(req model.Request) c.Result {
	var owed []model.ToolCall
	for i, m := range req.Messages {
		if (m.Role == model.User) != (i%2 == 0) || len(req.Messages)%2 == 0 || len(m.Results) != len(owed) {
			w.fail("a request is malformed at message %d", i)
		}
		owed = m.Calls
	}
	switch {
	case w.IntN(10) == 0:
		return c.Failed{Error: &model.Error{Status: 529, Err: errors.New("overloaded")}}
	case !poisoned(req.Messages...) && !slices.ContainsFunc(req.Tools, func(t content.Tool) bool { return t.Name == w.poisonedTool }):
		return nil
	case w.status == 400:
		return c.Failed{Error: &model.Error{Kind: model.Refused, Status: 400, Err: errors.New("no")}}
	}
	return c.Failed{Error: &model.Error{Status: 500, Err: errors.New("oops")}}
}

func answered(text string, stop model.StopReason) c.Answered {
	return c.Answered{Response: model.Response{Stop: stop, Message: model.Message{Content: []content.Block{content.Text(text)}}}}
}

func (w *world) answer(last bool) c.Result {
	if last || w.IntN(4) == 0 {
		return answered("the answer", []model.StopReason{model.StopEnd, model.StopMaxTokens}[w.IntN(2)])
	}
	a := answered("", model.StopTools)
	for range 1 + w.IntN(4) {
		w.calls++
		call := model.ToolCall{ID: fmt.Sprint(w.calls), Name: []string{"write", "read", "other"}[w.IntN(3)], Input: []byte("{}")}
		a.Response.Message.Calls = append(a.Response.Message.Calls, call)
	}
	return a
}

// report moves one of the calls that are under way on.
func (w *world) report() c.Result {
	calls := w.state.Turn.Calls
	i := w.IntN(len(calls))
	for !w.underWay[i] {
		i = (i + 1) % len(calls)
	}
	if !w.cleared[i] {
		w.cleared[i] = true
		return c.Starting{Call: i}
	}
	for _, earlier := range calls[:i] {
		if earlier.State != c.CallDone && laneOf(earlier.Name) == laneOf(calls[i].Name) && earlier.Name+calls[i].Name != "readread" {
			w.fail("call %s left before call %s had ended", calls[i].ID, earlier.ID)
		}
	}
	if w.left[calls[i].ID]++; w.stored().Turn.Calls[i].State != c.CallRunning {
		w.fail("call %s left before it was stored as running", calls[i].ID)
	}
	delete(w.underWay, i)
	delete(w.cleared, i)
	return c.Called{Call: i, Outcome: c.CallOK, Result: content.TextResult(w.text(80))}
}

func (w *world) perform(action c.Action, setting prompt.Setting) c.Result {
	otherwise := func(req model.Request, result func() c.Result) c.Result {
		if failure := w.provide(req); failure != nil {
			return failure
		}
		return result()
	}
	switch action := action.(type) {
	case c.Done:
		w.now = w.state.Turn.Wait.Until
	case c.Record:
		return action.Result
	case c.AwaitModel:
		return c.Waiting{Wait: c.Wait{For: cause.Provider.With("down"), Until: w.now.Add(time.Second)}}
	case c.Gather:
		w.gathered = true
	case c.RunCalls:
		for _, i := range action.Calls {
			w.underWay[i] = true
		}
	case c.AwaitCalls:
		return w.report()
	case c.Try:
		return otherwise(setting.Trial(action.Trial), func() c.Result { return c.Tried{} })
	case c.Ask:
		req, size := setting.Answer(w.state.History, action)
		if size.Tokens > room {
			w.fail("a request has %d tokens", size.Tokens)
		}
		return otherwise(req, func() c.Result { return w.answer(action.Last) })
	case c.Summarise:
		req, _ := setting.Summary(w.state.History[:action.Entries], 0)
		return otherwise(req, func() c.Result {
			a := answered([]string{"gist", "gist", ""}[w.IntN(3)], model.StopEnd)
			return c.Summarised{Answered: a, Entries: action.Entries, Summary: prompt.SummaryEntry(a.Response.Message)}
		})
	}
	return nil
}

func (w *world) run() {
	for steps := 0; w.state.Turn.Outcome == record.TurnRunning; steps++ {
		if steps == 5000 {
			w.fail("the turn does not end: %+v", w.state.Turn.Progress)
		}
		setting := w.observe()
		result := w.perform(c.Next(w.state), setting)
		if result != nil && w.IntN(15) > 0 {
			w.commit(result)
			result = nil
		}
		if result != nil || w.IntN(15) == 0 {
			w.crash()
		}
	}
}

func (w *world) check() {
	results := map[string][]string{}
	var calls []model.ToolCall
	for _, e := range w.entries {
		calls = append(calls, e.Message.Calls...)
		for _, result := range e.Message.Results {
			results[result.CallID] = append(results[result.CallID], content.JoinText(result.Content))
		}
		if e.Turn != 2 || !e.Woke {
			continue
		}
		parked, shown := slices.Contains(w.parked, e.Delivery), slices.ContainsFunc(w.state.History, func(in c.Entry) bool { return in.ID == e.ID })
		if parked != poisoned(e.Message) || shown == parked {
			w.fail("message %d is parked: %v, and in the context: %v", e.ID, parked, shown)
		}
	}
	for _, call := range calls {
		if len(results[call.ID]) != 1 {
			w.fail("call %s has the results %q", call.ID, results[call.ID])
		}
		if unknown := results[call.ID][0] == c.OutcomeUnknown; w.left[call.ID] > 1 || unknown != w.cutOff[call.ID] || !unknown && w.left[call.ID] == 0 {
			w.fail("call %s left %d times, was cut off: %v, and has the result %q", call.ID, w.left[call.ID], w.cutOff[call.ID], results[call.ID])
		}
	}
	if replied := w.state.Turn.Outcome == record.TurnReplied; replied != (len(w.posts) == 1) || !replied && w.state.Turn.Outcome != record.TurnParked {
		w.fail("the turn is %s, with the posts %q", w.state.Turn.Outcome, w.posts)
	}
}

func TestTurnKeepsItsPromisesWhereverItCrashes(t *testing.T) {
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		w := newWorld(t, seed)
		w.run()
		w.check()
		seen[string(w.state.Turn.Outcome)]++
		seen["refused tools"] += len(w.refused)
		for _, e := range w.entries {
			seen[string(e.Kind)+string(e.Withheld)]++
		}
	}
	for _, kind := range []string{"replied", "parked", "summary", "messageall", "resultall", "refused tools"} {
		if seen[kind] == 0 && *seeds >= 200 {
			t.Errorf("the turns never met %s: %v", kind, seen)
		}
	}
}
