// Package cause names why things happen to a message, a turn or a reply. The store keeps a cause as a code and a
// detail, and code compares only those. The sentences that operators read are written here, when they are shown.
package cause

import (
	"fmt"
	"strconv"

	"github.com/ganglion-rt/ganglion/runtime/internal/text"
)

// maxDetail bounds a detail, which may be the words of a provider or a server.
const maxDetail = 4096

// A Code is stored, so one that has been released never changes.
type Code string

// Stated is the code of a cause whose detail says all, such as a policy's fault or a server's error.
const Stated Code = ""

// Why a wake was delayed or refused. The detail of a rule is its name, and that of a limit is its figure.
const (
	RuleAlways    Code = "always"
	RuleSkip      Code = "skip"
	RuleDebounce  Code = "debounce"
	RuleRateLimit Code = "rate_limit"
	RuleSample    Code = "sample"
	BotLimit      Code = "bot_limit"
	StopAsked     Code = "stop_asked"
	Steered       Code = "steered" // it joined a running turn, and needed no wake
)

// What a turn or a wake waits for.
const (
	Budget     Code = "budget"      // detail: its amount, with the unit
	Provider   Code = "provider"    // detail: its last error
	ToolList   Code = "tool_list"   // detail: the server
	ServerBusy Code = "server_busy" // detail: the server
)

// Why a turn posted no reply.
const (
	Skipped       Code = "skipped"
	NoChannel     Code = "no_channel"
	AlreadyPosted Code = "already_posted"
	NoText        Code = "no_text"
	OutOfTokens   Code = "out_of_tokens"
	OutOfRounds   Code = "out_of_rounds" // detail: the limit
	CallAsText    Code = "call_as_text"
	Aborted       Code = "aborted"
	Resealed      Code = "resealed"
	HandedOver    Code = "handed_over" // detail: the agent
	Awaiting      Code = "awaiting"
	AnswerErased  Code = "answer_erased"
)

// Why something was parked, or a conversation stopped.
const (
	Afresh        Code = "afresh"
	Deleted       Code = "deleted"
	NoSystem      Code = "no_system" // detail: the error
	NoAgent       Code = "no_agent"  // detail: the agent
	Refused       Code = "refused"   // detail: the provider's error
	Overgrown     Code = "overgrown"
	NoServer      Code = "no_server"
	Forgotten     Code = "forgotten"
	Retraction    Code = "retraction"
	RefusedAtEdge Code = "refused_at_edge" // detail: what its server was told
)

// Why a reply was parked that its channel may be showing. The detail is the error of its last publish.
const (
	Unconfirmed  Code = "unconfirmed"
	PostedInPart Code = "posted_in_part"
)

// What became of a call that needs approval, and of a message that settles one.
const (
	Stopped        Code = "stopped"
	AskedToStop    Code = "asked_to_stop"
	PassedOn       Code = "passed_on"
	Undone         Code = "undone"
	TooManyAwait   Code = "too_many_await"   // detail: the limit
	TakenAsVerdict Code = "taken_as_verdict" // detail: the host's answer
)

// What went wrong in a turn that goes on.
const (
	CutOff          Code = "cut_off"
	NoSummary       Code = "no_summary"
	InputDropped    Code = "input_dropped"    // detail: the tokens that the server counted
	EntryWithheld   Code = "entry_withheld"   // detail: the provider's error
	PictureWithheld Code = "picture_withheld" // likewise
	ExtrasWithheld  Code = "extras_withheld"  // likewise
)

// sentences has %s where a code's detail goes.
var sentences = map[Code]string{
	Stated:        "%s",
	RuleAlways:    "the gate's rule %q (always)",
	RuleSkip:      "the gate's rule %q (skip)",
	RuleDebounce:  "the gate's rule %q (debounce)",
	RuleRateLimit: "the gate's rule %q (rate_limit)",
	RuleSample:    "the gate's rule %q (sample)",
	BotLimit:      "the limit of %s answers in a row to bots",
	StopAsked:     "a request to stop",
	Steered:       "its author's running turn, which it joined",

	Budget:     "the daily budget of %s",
	Provider:   "the model's provider: %s",
	ToolList:   "the tool list of server %s",
	ServerBusy: "other turns' calls to server %s",

	Skipped:       "the agent chose not to reply",
	NoChannel:     "its turn has no channel to answer on",
	AlreadyPosted: "a tool had already posted the answer",
	NoText:        "the model wrote no text",
	OutOfTokens:   "the model reached its limit of tokens before it wrote an answer; raise max_tokens",
	OutOfRounds:   "its turn reached the limit of %s tool rounds",
	CallAsText:    "the model kept writing a tool call as text; check that its server supports tools",
	Aborted:       "its turn was aborted",
	HandedOver:    "the agent asked to hand the conversation over to %s",
	AnswerErased:  "its turn's answer was erased, with something that was forgotten",
	Resealed:      "its messages did not fit the model's real context, and get a new turn",

	Afresh:        "the command /new, which the policy does not know",
	Deleted:       "it was deleted while it waited for its author to be let in",
	NoSystem:      "its agent's SystemFunc failed: %s",
	NoAgent:       "its agent, %s, is no longer configured",
	Refused:       "the model's provider refuses it: %s",
	Overgrown:     "its history has far outgrown the context, and the model writes no usable summary of it",
	NoServer:      "its server has been removed or closed for good",
	Forgotten:     "it was forgotten",
	Retraction:    "it is a retraction that leaves nothing to tell",
	RefusedAtEdge: "the host refused it, and kept only its id: %s",

	Unconfirmed:  "the channel may be showing it, so it is not sent again: %s",
	PostedInPart: "its start was posted, and the rest was not: %s",

	Awaiting:       "its turn ended at a call that needs approval",
	Stopped:        "its conversation was stopped",
	AskedToStop:    "its conversation was asked to stop",
	PassedOn:       "its conversation was handed over",
	Undone:         "its turn was undone",
	TooManyAwait:   "%s calls of its conversation were waiting already",
	TakenAsVerdict: "the host took it as an admin's verdict, and answered: %s",

	CutOff:          "the answer was cut off twice at the model's limit of tokens; raise max_tokens",
	NoSummary:       "the model wrote no usable summary, so this turn is not shown the oldest entries; they stay in the history",
	InputDropped:    "the model's server counted only %s tokens, so it drops input; set context_tokens to its real context",
	EntryWithheld:   "an entry of the history is withheld, since the model's provider refuses it: %s",
	PictureWithheld: "a picture or a file is withheld, since the model's provider refuses it: %s",
	ExtrasWithheld:  "the context that servers and modules added is withheld, since the model's provider refuses it: %s",
}

// A Cause is a code with its detail. The zero Cause is none.
type Cause struct {
	Code   Code
	Detail string
}

// With returns the code with a detail, which must not be empty if the code has one.
func (c Code) With(detail string) Cause { return Cause{c, text.Clip(detail, maxDetail)} }

// WithFigure returns the code with a number as its detail.
func (c Code) WithFigure(n int) Cause { return Cause{c, strconv.Itoa(n)} }

// IsZero reports whether there is no cause.
func (c Cause) IsZero() bool { return c == Cause{} }

// String returns the sentence, or "" for no cause.
func (c Cause) String() string {
	switch {
	case c.IsZero():
		return ""
	case c.Detail == "":
		return sentences[c.Code]
	}
	return fmt.Sprintf(sentences[c.Code], c.Detail)
}

// Error lets a cause be returned as an error.
func (c Cause) Error() string { return c.String() }
