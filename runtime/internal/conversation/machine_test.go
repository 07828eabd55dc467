package conversation

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
)

var (
	noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
	dm   = modules.Place{Channel: modules.Channel{Server: "chat", ID: "dm"}}
)

func entry(id, turn int64, kind record.EntryKind, text string, tokens int) Entry {
	return Entry{ID: id, Turn: turn, Kind: kind, Message: model.Message{Content: textBlocks(text)}, Size: Size{Tokens: tokens}}
}

// begun is turn 2 of a conversation, before its first request.
func begun() State {
	wake := entry(3, 2, record.EntryMessage, "question", 100)
	wake.Woke, wake.Delivery = true, 7
	return State{
		Turn: Turn{
			ID: 2, Outcome: record.TurnRunning, Started: noon, Progress: Progress{SealedFor: 1000},
			Wake: Arrival{Kind: ArrivalMessage, Channel: wasmabi.Channel{Server: "chat", ID: "dm"}},
		},
		History: History{entry(1, 1, record.EntryMessage, "old", 100), entry(2, 1, record.EntryAssistant, "older", 100), wake},
		Facts:   Facts{Now: noon, To: dm, MaxRounds: 3, Tools: []string{"look", SkipTool}, Room: 1000, KeptRoom: 1000, Gathered: true},
	}
}

// withCalls gives a state calls, each written as its state, its lane, and any of r (read-only), u (under way), b (busy).
func withCalls(calls ...string) func(*State) {
	return func(s *State) {
		for i, spec := range calls {
			words := strings.Split(spec+"  ", " ")
			s.Turn.Calls = append(s.Turn.Calls, Call{ToolCall: model.ToolCall{ID: fmt.Sprint(i)}, Index: i, State: CallState(words[0])})
			lane := Lane{Name: strings.Trim(words[1], "-"), ReadOnly: strings.Contains(words[2], "r"), UnderWay: strings.Contains(words[2], "u")}
			if strings.Contains(words[2], "b") {
				lane.Busy = lane.Name
			}
			s.Lanes = append(s.Lanes, lane)
		}
	}
}

func describe(a Action) string {
	if r, ok := a.(Record); ok {
		switch r := r.Result.(type) {
		case Waiting:
			return "wait for " + string(r.Wait.For.Code)
		case Parking:
			return "park for " + string(r.Why.Code)
		default:
			return strings.TrimPrefix(fmt.Sprintf("%T%v", r, r), "conversation.")
		}
	}
	return strings.TrimPrefix(fmt.Sprintf("%T%v", a, a), "conversation.")
}

func TestNext(t *testing.T) {
	budget := Wait{For: cause.Budget.WithFigure(1), Until: noon.Add(time.Hour)}
	tools := Wait{For: cause.ToolList.With("chat"), Until: noon.Add(time.Second)}
	overflow := func(s *State) { s.History[0].Size.Tokens, s.Surplus = 900, 2 }
	for name, c := range map[string]struct {
		change func(*State)
		want   string
	}{
		"a turn that has begun asks":           {func(*State) {}, "Ask{false 0 }"},
		"its last request forbids tools":       {func(s *State) { s.Turn.Progress.Rounds = 3 }, "Ask{true 0 }"},
		"an ended turn is done":                {func(s *State) { s.Turn.Outcome = record.TurnSilent }, "Done{}"},
		"so is one that waits":                 {func(s *State) { s.Turn.Wait = budget }, "Done{}"},
		"hooks are asked before the model":     {func(s *State) { s.Gathered = false }, "Gather{}"},
		"but not while it is paused":           {func(s *State) { s.Gathered, s.Paused = false, true }, "AwaitModel{}"},
		"a spent budget holds a first request": {func(s *State) { s.Budget = budget }, "wait for budget"},
		"and not one after an answer":          {func(s *State) { s.Budget, s.Turn.Progress.Answered = budget, true }, "Ask{false 0 }"},
		"a tool list is waited for":            {func(s *State) { s.ToolList = tools }, "wait for tool_list"},
		"but only so long":                     {func(s *State) { s.ToolList, s.Turn.Progress.ToolsBy = tools, noon }, "Ask{false 0 }"},
		"an overflow is summarised":            {overflow, "Summarise{2}"},
		"but not for a smaller fallback":       {func(s *State) { overflow(s); s.KeptRoom = 5000 }, "Ask{false 0 }"},
		"bad summaries do not hold the answer": {func(s *State) { overflow(s); s.Turn.Progress.BadSummaries = 3 }, "Ask{false 0 }"},
		"until the history is far too long": {func(s *State) {
			s.History[0].Size.Tokens, s.Surplus, s.Turn.Progress.BadSummaries = 9000, 2, 3
		}, "park for overgrown"},
		"messages that no longer fit are sealed again": {func(s *State) { s.Room, s.Surplus = 120, 2 }, "Resealing{}"},
		"a skip ends the turn": {func(s *State) {
			s.Turn.Calls = []Call{{ToolCall: model.ToolCall{Name: SkipTool}, State: CallDone, Outcome: CallOK}}
		}, "Skipping{}"},

		"writes of one lane go one by one":      {withCalls("proposed a", "proposed a", "proposed b"), "RunCalls{[0 2]}"},
		"reads go together, up to a write":      {withCalls("proposed a r", "proposed a r", "proposed a", "proposed a r"), "RunCalls{[0 1]}"},
		"a read waits for an earlier write":     {withCalls("running a u", "proposed a r"), "AwaitCalls{}"},
		"calls with no lane go together":        {withCalls("proposed -", "proposed -"), "RunCalls{[0 1]}"},
		"the next call follows a finished one":  {withCalls("done a", "proposed a"), "RunCalls{[1]}"},
		"only a running call is lost":           {withCalls("done a", "running a", "proposed a"), "Lost{[1]}"},
		"a busy server is waited for":           {withCalls("proposed a b"), "wait for server_busy"},
		"but not while other calls are running": {withCalls("proposed a b", "running b u"), "AwaitCalls{}"},
		"calls need no model or budget":         {func(s *State) { withCalls("proposed a")(s); s.Paused, s.Budget = true, budget }, "RunCalls{[0]}"},
	} {
		s := begun()
		if c.change(&s); describe(Next(s)) != c.want {
			t.Errorf("%s: got %s, want %s", name, describe(Next(s)), c.want)
		}
	}
}

func says(text string, stop model.StopReason, tools ...string) Answered {
	resp := model.Response{Message: model.Message{Content: textBlocks(text)}, Stop: stop}
	for _, tool := range tools {
		resp.Message.Calls = append(resp.Message.Calls, model.ToolCall{ID: "same", Name: tool})
	}
	return Answered{Response: resp}
}

// take applies results in turn, and describes what they did to the outside and how the turn stands.
func take(s State, results ...Result) string {
	var words []string
	for _, result := range results {
		step := Apply(s, result)
		for i := range step.Entries {
			step.Entries[i].ID = 100 + s.Turn.Version*10 + int64(i)
		}
		for _, post := range step.Posts {
			words = append(words, fmt.Sprintf("post %q", post.Text))
		}
		if !step.Warning.IsZero() {
			words = append(words, "warn "+string(step.Warning.Code))
		}
		if step.Park != nil || step.Unread != nil {
			words = append(words, fmt.Sprint("park ", step.Park, " unread ", step.Unread))
		}
		if s = s.After(step); step.End.Outcome != "" {
			words = append(words, strings.TrimSpace(fmt.Sprint(step.End.Outcome, " ", step.End.Why.Code)))
		}
	}
	for _, call := range s.Turn.Calls {
		words = append(words, strings.TrimSpace(fmt.Sprint(call.ID, " ", call.State, " ", call.Outcome)))
	}
	if s.Turn.Outcome == record.TurnRunning && !s.Turn.HasOpenCalls() {
		words = append(words, "then "+describe(Next(s)))
	}
	return strings.Join(words, "; ")
}

func TestApply(t *testing.T) {
	const end, cut, tools = model.StopEnd, model.StopMaxTokens, model.StopTools
	ok := Called{Outcome: CallOK, Result: content.TextResult("found")}
	posting := func(to modules.Place) Called {
		return Called{Outcome: CallOK, Post: &Post{Place: to, Text: "All green."}}
	}
	asText := says(`<tool_call>{"name": "look"}</tool_call>`, end)
	const exampleText = "Like this:\n```\n<tool_call>{}</tool_call>\n```"
	example := says(exampleText, end)
	outage := Waiting{Wait{For: cause.Provider.With("down"), Until: noon.Add(time.Hour)}}
	notice := func(s *State) { s.TroubleNotice = "Sorry." }
	type results = []Result
	for name, c := range map[string]struct {
		change  func(*State)
		results results
		want    string
	}{
		"an answer is posted":       {nil, results{says(" Yes. ", end)}, `post "Yes."; replied`},
		"without its reasoning":     {nil, results{says("<think>Rude.</think>Yes.", end)}, `post "Yes."; replied`},
		"a closing turn posts none": {func(s *State) { s.To = modules.Place{} }, results{says("Yes.", end)}, "silent no_channel"},
		"no text is warned of":      {notice, results{says("", end)}, `post "Sorry."; warn no_text; silent no_text`},
		"unless no one waits":       {func(s *State) { s.Turn.Conversation.Trunk = true }, results{says("", end)}, "silent no_text"},
		"the skip tool's name":      {nil, results{says("`skip_reply()`", end)}, "silent skipped"},

		"a cut answer is asked for again":    {nil, results{says("Only after", cut)}, "then Ask{false 0 cut_off}"},
		"and then marked":                    {nil, results{says("a", cut), says("Only after", cut)}, `post "Only after […] (cut off)"; warn cut_off; replied`},
		"thinking that used every token":     {nil, results{says("", cut), says("<think>so", cut)}, "warn out_of_tokens; silent out_of_tokens"},
		"a cut answer is better than none":   {nil, results{says("Only after", cut), says("", cut)}, `post "Only after […] (cut off)"; warn cut_off; replied`},
		"cut reasoning is not talk of a tag": {nil, results{says("", cut), says("<think> so they", cut)}, "warn out_of_tokens; silent out_of_tokens"},
		"an example is doubted once":         {nil, results{example}, "then Ask{false 0 call_as_text}"},
		"and then believed":                  {nil, results{example, example}, fmt.Sprintf("post %q; replied", exampleText)},
		"a call as text is asked again":      {nil, results{asText}, "then Ask{false 0 call_as_text}"},
		"and never posted":                   {nil, results{asText, asText, asText}, "warn call_as_text; silent call_as_text"},

		"calls are proposed, with ids of their own": {nil, results{says("", tools, "look", "look")}, "same proposed; same_1 proposed"},
		"a call is running before it leaves":        {nil, results{says("", tools, "look"), Starting{0}}, "same running"},
		"text beside a call stands in for no answer": {nil, results{says("The plan.", tools, "look"), ok, says("", end)},
			`post "The plan."; replied`},
		"but not for an answer": {nil, results{says("Let me see.", tools, "look"), ok, says("Yes.", end)}, `post "Yes."; replied`},
		"what a tool posted is not posted again": {nil, results{says("", tools, "look"), posting(dm), says("All\ngreen.", end)},
			`post "All green."; silent already_posted`},
		"unless that was elsewhere": {nil, results{says("", tools, "look"), posting(modules.Place{Channel: dm.Channel, Thread: "t"}), says("All green.", end)},
			`post "All green."; post "All green."; replied`},
		"calls past the last round are not run": {func(s *State) { s.Turn.Progress.Rounds = 3 }, results{says("", tools, "look")},
			"warn out_of_rounds; silent out_of_rounds; same done cancelled"},
		"an abort closes every call": {nil, results{says("", tools, "look", "look"), Starting{0}, Aborting{}},
			"aborted aborted; same done unknown; same_1 done cancelled"},

		"a person is not told of a brief outage": {notice, results{outage}, "then Done{}"},
		"and once of a long one": {func(s *State) { notice(s); s.Now = noon.Add(Patience) }, results{outage, outage, Parking{cause.Refused.With("no")}},
			`post "Sorry."; park [7] unread []; parked refused`},
		"or of a provider that sends nothing": {notice, results{Overdue{}, Overdue{}}, `post "Sorry."; then Ask{false 0 }`},
		"a bot is never told":                 {func(s *State) { notice(s); s.Now, s.Turn.Wake.Bot = noon.Add(Patience), true }, results{outage}, "then Done{}"},
		"resealing leaves the messages":       {nil, results{Resealing{}}, "park [] unread [7]; aborted resealed"},
		"nor by a blip in a long turn":        {func(s *State) { notice(s); s.Now = noon.Add(time.Minute) }, results{says("", tools, "look"), ok, outage}, "same done ok; then Done{}"},
		"one failure blames nothing":          {nil, results{Failed{Error: &model.Error{Status: 500, Err: errors.New("oops")}}}, "then Ask{false 0 }"},
	} {
		s := begun()
		if c.change != nil {
			c.change(&s)
		}
		if got := take(s, c.results...); got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", name, got, c.want)
		}
	}
}

func TestTurnThatMayTellOfTroubleComesBackInTimeToDoSo(t *testing.T) {
	s := begun()
	s.TroubleNotice = "Sorry."
	if step := Apply(s, Waiting{Wait{For: cause.Provider.With("down"), Until: noon.Add(time.Hour)}}); !step.Wait.Until.Equal(noon.Add(Patience)) {
		t.Fatal(step.Wait)
	}
}

func TestOnlyAWholeSummaryReplacesEntriesAndNeverTheTurnsMessages(t *testing.T) {
	for _, c := range []struct {
		answer          Answered
		tokens, entries int
		want            string
	}{
		{says("gist", model.StopEnd), 10, 2, "[50 3 4 5]"},
		{says("gist", model.StopEnd), 10, 5, "[50 3]"},
		{says(" ", model.StopEnd), 10, 2, "[1 2 3 4 5]"},
		{says("<think>all of it", model.StopEnd), 10, 2, "[1 2 3 4 5]"},
		{says("gi", model.StopMaxTokens), 10, 2, "[1 2 3 4 5]"},
		{says("as long as the history", model.StopEnd), 400, 2, "[1 2 3 4 5]"},
	} {
		s := begun()
		s.History = append(s.History, entry(4, 2, record.EntryAssistant, "call", 10), entry(5, 2, record.EntryResult, "result", 10))
		step := Apply(s, Summarised{Answered: c.answer, Entries: c.entries, Summary: Entry{Size: Size{Tokens: c.tokens}}})
		for i := range step.Entries {
			step.Entries[i].ID = 50
		}
		var ids []int64
		for _, e := range s.After(step).History {
			ids = append(ids, e.ID)
		}
		if fmt.Sprint(ids) != c.want {
			t.Errorf("%q: got %v, want %s", c.answer.Response.Message.Text(), ids, c.want)
		}
	}
}

func TestDroppedInputIsToldFromTheServersCount(t *testing.T) {
	earlier := Gauge{Sent: Measure{Words: 2000, Prefix: 1}, Counted: 4000}
	for name, c := range map[string]struct {
		sent    Measure
		counted int
		want    bool
	}{
		"the count grew with the request":   {Measure{Tokens: 6000, Words: 2500, Prefix: 1}, 4700, false},
		"the request grew and the count no": {Measure{Tokens: 6000, Words: 2500, Prefix: 1}, 4050, true},
		"it hardly grew":                    {Measure{Tokens: 6000, Words: 2050, Prefix: 1}, 4000, false},
		"it is another request":             {Measure{Tokens: 6000, Words: 2500, Prefix: 2}, 3000, false},
		"fewer tokens than words":           {Measure{Tokens: 20_000, Words: 9000}, 4096, true},
		"no usage was reported":             {Measure{Tokens: 20_000, Words: 9000, Prefix: 1}, 0, false},
	} {
		if earlier.dropped("m", c.sent, c.counted) != c.want {
			t.Errorf("%s: got %v", name, !c.want)
		}
	}
	earlier.note("m", Measure{Words: 2010, Prefix: 1}, 30) // it counts only what it had not cached
	if long := (Measure{Words: 9000, Prefix: 1}); earlier.dropped("m", long, 600) || !earlier.dropped("other", long, 600) {
		t.Errorf("after an undercount: %+v", earlier)
	}
}
