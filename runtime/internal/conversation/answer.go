package conversation

import (
	"cmp"
	"hash/fnv"
	"slices"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/cause"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

const (
	// cutMark ends an answer that is posted though it is not whole.
	cutMark = " […] (cut off)"
	// maxCorrections is how often in one round an answer is asked for again.
	maxCorrections = 2
	// A turn remembers this much of what it wrote beside its calls, and of what its tools posted.
	maxTextBytes = 32 << 10
	maxPosted    = 64
)

// A Correction is what a model is told was wrong with its last answer, which is not kept. It is stored.
type Correction string

// The corrections.
const (
	NoCorrection  Correction = ""
	WasCutOff     Correction = "cut_off"
	WroteCallText Correction = "call_as_text"
)

func (r Answered) apply(s *State, step *Step) {
	if whole := r.record(s, step); !whole {
		return
	}
	step.Gauge.note(s.Model, r.Sent, r.counted())
	answer, cut := r.Response.Message, r.Response.Stop == model.StopMaxTokens
	text := Spoken(answer.Text())
	if cut && opening.MatchString(text) { // the tag's end is missing, so it is no talk of one
		text = ""
	}
	answer.Role = model.Assistant
	if text != strings.TrimSpace(answer.Text()) {
		answer.Content = textBlocks(text)
	}

	p, call := &step.Progress, writtenCall(text, s.Tools)
	if r.Fits {
		call = written{}
	}
	// A model that has been told, and shows the call again, means it as an example.
	asText := call.found && (!call.doubtful || p.Corrections == 0)
	switch {
	case len(answer.Calls) > 0:
		s.beginRound(step, answer, text)
	case call.tool == SkipTool && !call.doubtful:
		Skipping{}.apply(s, step)
	case asText && p.Corrections < maxCorrections:
		p.Correction, p.Corrections = WroteCallText, p.Corrections+1
	case p.CutText != "" && (asText || text == ""):
		s.concludeCut(step, p.CutText)
	case asText:
		s.conclude(step, "", cause.Cause{Code: cause.CallAsText})
	case cut && p.Correction != WasCutOff && p.Corrections < maxCorrections:
		p.Correction, p.Corrections, p.CutText = WasCutOff, p.Corrections+1, text
	case cut && text == "":
		s.conclude(step, "", cause.Cause{Code: cause.OutOfTokens})
	case cut:
		s.concludeCut(step, text)
	default:
		step.Entries = []Entry{{Kind: record.EntryAssistant, Message: answer}}
		s.conclude(step, text, cause.Cause{})
	}
}

func (s *State) concludeCut(step *Step, text string) {
	step.Entries = []Entry{{Kind: record.EntryAssistant, Message: model.Message{Role: model.Assistant, Content: textBlocks(text + cutMark)}}}
	s.conclude(step, text+cutMark, cause.Cause{Code: cause.CutOff})
}

// record notes that the model has answered. If its server dropped some of the request, and a smaller one can be made,
// the answer is of no use.
func (r Answered) record(s *State, step *Step) (whole bool) {
	p := &step.Progress
	step.Spent = r.Spent
	p.Answered, p.Active, p.Failures, p.Search, p.Reported = true, s.Now, 0, Search{}, ""
	if !step.Gauge.dropped(s.Model, r.Sent, r.counted()) {
		return true
	}
	step.Warning = cause.InputDropped.WithFigure(r.counted())
	if !step.canHalve(r.Sent.Tokens) {
		return true
	}
	step.halve(r.Sent.Tokens)
	return false
}

func (r Answered) counted() int { return r.Response.Usage.Total() - r.Response.Usage.Output }

// beginRound stores an answer with its calls, before any of them runs.
func (s *State) beginRound(step *Step, answer model.Message, text string) {
	p, calls := &step.Progress, propose(&answer)
	step.Entries = []Entry{{Kind: record.EntryAssistant, Message: answer}}
	if text != "" && !writtenCall(text, s.Tools).found {
		p.noteText(text)
	}
	if !s.lastRound() {
		step.Calls = calls
		p.Rounds, p.ToolsBy = p.Rounds+1, time.Time{}
		p.Correction, p.Corrections, p.CutText = NoCorrection, 0, ""
		return
	}
	for _, call := range calls { // the model's server ignores tool_choice
		step.finish(call, CallCancelled, content.ErrorResult("Not run: the turn had used all its tool rounds."))
	}
	s.conclude(step, "", cause.OutOfRounds.WithFigure(s.MaxRounds))
}

// conclude ends the turn. With no text, what it wrote beside its calls is the answer. flaw is what kept the model from
// writing a whole one, if anything did.
func (s *State) conclude(step *Step, text string, flaw cause.Cause) {
	p := &step.Progress
	unposted := text
	if text == "" {
		text = strings.Join(p.Texts, "\n\n")
		unposted = strings.Join(slices.DeleteFunc(slices.Clone(p.Texts), p.hasPosted), "\n\n")
	} else if p.hasPosted(text) {
		unposted = ""
	}

	end := End{Outcome: record.TurnSilent, Answer: text, Flaw: flaw}
	step.Warning = cmp.Or(flaw, step.Warning)
	nowhere := s.To.Channel.ID == ""
	switch {
	case unposted != "" && !nowhere:
		end.Outcome, step.Posts = record.TurnReplied, []Post{{Place: s.To, Text: unposted}}
	case unposted != "":
		end.Why.Code = cause.NoChannel
	case len(p.Posted) > 0:
		end.Why.Code = cause.AlreadyPosted
	case flaw.IsZero() && (nowhere || s.Turn.Conversation.Trunk): // no one waits for an answer
		end.Why.Code = cause.NoText
	default:
		end.Why = cmp.Or(flaw, cause.Cause{Code: cause.NoText})
		step.Warning = end.Why
		s.tellOfTrouble(step)
	}
	step.End = end
}

// A summary counts only if it is whole, says something, and leaves room. Until one does, the history stays as it is.
func (r Summarised) apply(s *State, step *Step) {
	if whole := r.record(s, step); !whole {
		return
	}
	p, text := &step.Progress, Spoken(r.Response.Message.Text())
	asText := writtenCall(text, s.Tools).found
	if text != "" && r.Response.Stop != model.StopMaxTokens && !asText && !r.Transcribes && r.Summary.Size.Tokens <= s.Room/3 {
		p.BadSummaries = 0
		step.Entries = []Entry{s.History.summaryOf(r.Entries, s.Turn.ID, r.Summary.Message)}
		return
	}
	p.BadSummaries++
	if p.BadSummaries == maxBadSummaries {
		step.goOnWithoutSummary()
	}
}

func (step *Step) goOnWithoutSummary() {
	step.Progress.BadSummaries, step.Progress.Search, step.Warning = maxBadSummaries, Search{}, cause.Cause{Code: cause.NoSummary}
}

func (p *Progress) noteText(text string) {
	if slices.Contains(p.Texts, text) {
		return
	}
	p.Texts = append(slices.Clip(p.Texts), text)
	for len(p.Texts) > 1 && len(strings.Join(p.Texts, "")) > maxTextBytes {
		p.Texts = p.Texts[1:]
	}
}

func (p *Progress) notePosted(texts []string) {
	for _, text := range texts {
		p.Posted = append(slices.Clip(p.Posted), hashWords(text))
	}
	p.Posted = p.Posted[max(0, len(p.Posted)-maxPosted):]
}

func (p *Progress) hasPosted(text string) bool { return slices.Contains(p.Posted, hashWords(text)) }

// hashWords is equal for texts that differ only in their spacing.
func hashWords(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(strings.Join(strings.Fields(text), " ")))
	return h.Sum64()
}

func textBlocks(text string) []content.Block {
	if text == "" {
		return nil
	}
	return []content.Block{content.Text(text)}
}
