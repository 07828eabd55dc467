// Package model is the interface between the runtime and a language model. Each provider is a package below it, so a
// program links only the ones that it imports.
//
// A provider makes one attempt and says what kind of failure it met. Retrying, compacting and parking are the
// runtime's work.
package model

import (
	"context"
	"encoding/json"

	"github.com/ganglion-rt/ganglion/mcpl/content"
)

// A Model answers requests. It is safe for concurrent use. If it also has a method CloseIdleConnections, as
// [net/http.Client] does, a runtime calls that when it is done with the model. If it has a method
// Secrets() []string, a runtime keeps those values out of tool results, posts and logs.
//
// This interface will gain no method: what is new comes as a field of [Request], [Response] or [Info].
type Model interface {
	// Generate makes one attempt. A failure that is not an [*Error] counts as [Transient].
	Generate(ctx context.Context, req Request) (Response, error)
	Info() Info
}

// Info names a model and gives its limits.
type Info struct {
	Provider      string
	ID            string
	ContextTokens int // no request is larger; 0 means [DefaultContextTokens]
	MaxTokens     int // the longest answer; 0 means [DefaultMaxTokens]
	// RawText says that its server may leave reasoning in the text, with no opening tag. Its first answer is then not
	// streamed to a program, and shows whether it does.
	RawText bool
}

// The limits of a model that states none.
const (
	DefaultContextTokens = 200_000
	DefaultMaxTokens     = 4096
)

// A Request asks for the next assistant message. The provider must not change it.
type Request struct {
	System string
	// Messages begin and end with the user's, and roles alternate. The results of an assistant message's calls are in
	// the message after it.
	Messages []Message
	// Tools have unique names that match [A-Za-z0-9_-]{1,64}, and object schemas that every provider takes.
	Tools []content.Tool
	// ForbidTools says that the answer must call none of Tools, which are there because the messages refer to them.
	ForbidTools bool
	// Schema, when set, is the JSON Schema of an object, which the answer's text should be. The messages say so too, and
	// the runtime checks the answer, so a provider with no structured output can ignore it.
	Schema    json.RawMessage
	MaxTokens int
	// CutOff says that the last answer to these messages ran out of tokens. If thinking took them, a provider thinks less
	// this time, and may exceed MaxTokens by as much as SpareTokens, which is what the context has left.
	CutOff      bool
	SpareTokens int
	// Trial says that the answer is thrown away: the runtime is finding out which part of an earlier request made it fail.
	Trial bool
	// OnText, when set, is given the answer's text piece by piece, on the goroutine that called Generate.
	OnText func(string)
}

// Role says who a [Message] is from.
type Role string

// The roles.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// A Message is one side's part of an exchange. Its JSON form is what the store keeps.
type Message struct {
	Role    Role            `json:"role"`
	Results []ToolResult    `json:"results,omitempty"` // the user's; they come before Content
	Content []content.Block `json:"content,omitempty"`
	Calls   []ToolCall      `json:"calls,omitempty"` // the assistant's; they come after Content
	// Native is an assistant message as its provider gave it, kept when it holds what the fields above cannot, such as
	// signed thinking. It goes back to the model that sent it, and to no other. Content and Calls count where they differ.
	Native *Native `json:"native,omitempty"`
}

// Text returns the message's text blocks, joined by newlines.
func (m Message) Text() string { return content.JoinText(m.Content) }

// Native is a message in one provider's own form.
type Native struct {
	Provider string          `json:"provider"`
	Data     json.RawMessage `json:"data"`
}

// A ToolCall is the model's wish to run a tool.
type ToolCall struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Input is valid JSON: an object, or a string that holds whatever the model sent in place of one.
	Input json.RawMessage `json:"input"`
}

// A ToolResult answers the call that has its CallID.
type ToolResult struct {
	CallID string `json:"callId"`
	content.Result
}

// A Response is the model's answer.
type Response struct {
	Message Message
	Stop    StopReason
	Usage   Usage
}

// StopReason says why the model stopped.
type StopReason string

// The reasons to stop.
const (
	StopEnd       StopReason = "end"
	StopTools     StopReason = "tools"
	StopMaxTokens StopReason = "max_tokens"
	StopRefusal   StopReason = "refusal" // the provider's classifier stopped the answer, which counts as [Refused]
)

// Usage counts tokens. Input leaves out those read from or written to a prompt cache.
type Usage struct {
	Input      int `json:"input"`
	Output     int `json:"output"`
	CacheRead  int `json:"cache_read"`
	CacheWrite int `json:"cache_write"`
}

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite}
}

// Total counts every token.
func (u Usage) Total() int { return u.Input + u.Output + u.CacheRead + u.CacheWrite }
