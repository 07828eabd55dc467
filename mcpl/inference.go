package mcpl

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
)

// typingEvery is a little less than the time for which chat platforms show that someone is typing.
const typingEvery = 7 * time.Second

// An Inference describes one turn of the host's model, for the servers that may know of it.
type Inference struct {
	ID           string
	Conversation string
	Turn         int    // counted from 0
	UserText     string // shown only to hooks that may observe
	Model        ModelInfo
	// Where the reply will go, if anywhere.
	Server, Channel, Thread string
	// Origin is where UserText came from. Nil means where the reply will go.
	Origin *Origin
}

// An Origin is a server and a channel of it, either of which may be none. Only that server's hook sees the message,
// unless [Server.Allow] says otherwise, and only injections about that channel or about none are used.
type Origin struct{ Server, Channel string }

func (inf Inference) origin() Origin { return *cmp.Or(inf.Origin, &Origin{inf.Server, inf.Channel}) }

// Phase says how an inference ended.
type Phase string

// The phases in which an inference can end.
const (
	PhaseCompleted Phase = "completed"
	PhaseAborted   Phase = "aborted"
	PhaseFailed    Phase = "failed"

	phaseStarted Phase = "started"
)

// An ActiveInference is an inference that has begun. It must be ended. Its methods may be called concurrently.
type ActiveInference struct {
	inference  Inference
	injections []Injection
	watchers   []*conn // those that were told of its start
	home       *conn   // the server of the reply's channel
	target     target  // on that server

	mu     sync.Mutex
	typing *time.Timer
	chunks int
	ended  bool
}

// BeginInference tells the servers that may know, shows on the reply's channel that the agent is typing, and collects
// what the servers' hooks inject. A hook that fails or takes more than five seconds is left out.
func (r *Registry) BeginInference(ctx context.Context, inf Inference) *ActiveInference {
	a := &ActiveInference{inference: inf}
	var hooked []*hookClient
	for _, e := range r.list() {
		c := e.live()
		if c == nil {
			continue
		}
		if c.access.may(grant.InferenceLifecycle) {
			a.watchers = append(a.watchers, c)
		}
		if c.access.grant.Load().Set&grant.Hooks != 0 {
			hooked = append(hooked, c.hooks)
		}
		if e.id == inf.Server && inf.Channel != "" {
			a.home, a.target = c, c.channels.target(inf.Channel, inf.Thread)
		}
	}
	a.announce(phaseStarted)
	a.showTyping()
	a.injections = runHooks(ctx, hooked, inf)
	return a
}

// Injections returns what the hooks added, as far as their grants allow, ordered by server.
func (a *ActiveInference) Injections() []Injection { return a.injections }

// Text passes on a piece of the reply, if its server is set to Stream. It never waits.
func (a *ActiveInference) Text(delta string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended || delta == "" || !a.mayAtHome(grant.ChannelStreaming) || !a.home.remote.settings().Stream {
		return
	}
	a.home.remote.peer.Notify("channels/outgoing/chunk", struct {
		outgoing
		Index int    `json:"index"`
		Delta string `json:"delta"`
	}{a.outgoing(), a.chunks, delta})
	a.chunks++
}

// End ends the inference, with the whole text of its reply if it has one. Only the first call counts.
func (a *ActiveInference) End(phase Phase, reply string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.ended {
		return
	}
	a.ended = true
	if a.typing != nil {
		a.typing.Stop()
	}
	if a.chunks > 0 && a.mayAtHome(grant.ChannelStreaming) {
		var blocks []content.Block
		if reply != "" {
			blocks = append(blocks, content.Text(reply))
		}
		a.home.remote.peer.Notify("channels/outgoing/complete", struct {
			outgoing
			Content json.RawMessage `json:"content"`
		}{a.outgoing(), dialect.Encode(blocks)})
	}
	a.announce(phase)
}

// mayAtHome also asks for the right to publish: nothing is shown of a reply that could not be delivered.
func (a *ActiveInference) mayAtHome(capability grant.Set) bool {
	return a.home != nil && a.home.access.mayOn(a.inference.Channel, capability|grant.Publish)
}

func (a *ActiveInference) showTyping() {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.ended && a.mayAtHome(grant.Typing) && a.home.remote.alive() {
		a.home.remote.peer.Notify("channels/typing", place{ChannelID: a.inference.Channel, ThreadID: a.inference.Thread})
		a.typing = time.AfterFunc(typingEvery, a.showTyping)
	}
}

func (a *ActiveInference) announce(phase Phase) {
	for _, c := range a.watchers {
		params := struct {
			turn
			Phase Phase      `json:"phase"`
			Model *modelInfo `json:"model,omitempty"`
		}{turn: turnOf(a.inference), Phase: phase}
		if c.access.may(grant.ModelInfo) {
			params.Model = wireModel(a.inference.Model)
		}
		if c.access.may(grant.InferenceLifecycle) {
			c.remote.peer.Notify("inference/lifecycle", params)
		}
	}
}

type turn struct {
	InferenceID    string `json:"inferenceId"`
	ConversationID string `json:"conversationId"`
	TurnIndex      int    `json:"turnIndex"`
}

func turnOf(inf Inference) turn { return turn{inf.ID, inf.Conversation, inf.Turn} }

type outgoing struct {
	InferenceID    string `json:"inferenceId"`
	ConversationID string `json:"conversationId"`
	target
}

func (a *ActiveInference) outgoing() outgoing {
	return outgoing{a.inference.ID, a.inference.Conversation, a.target}
}
