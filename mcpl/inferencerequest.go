package mcpl

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/mcpl/internal/dialect"
	"github.com/ganglion-rt/ganglion/mcpl/internal/grant"
	"github.com/ganglion-rt/ganglion/mcpl/internal/jsonrpc"
	"github.com/ganglion-rt/ganglion/mcpl/internal/manifest"
)

const (
	maxInferences = 8 // that may wait on one connection
	// usualAnswer is the size of answer that the budget must have room for, to leave the limit to the host.
	usualAnswer = 8192
)

// An InferenceRequest is a server's wish to use the host's model.
type InferenceRequest struct {
	FeatureSet string
	System     string
	Messages   []InferenceMessage
	MaxTokens  int          // 0 leaves it to the host
	OnText     func(string) // set when the server asked for a stream
}

// An InferenceMessage is one message of an [InferenceRequest].
type InferenceMessage struct {
	Assistant bool
	Content   []content.Block
}

// An InferenceResult answers an [InferenceRequest].
type InferenceResult struct {
	Text         string
	Model        string
	Truncated    bool // it ended at the token limit
	InputTokens  int
	OutputTokens int
}

// ModelInfo describes a model to a server.
type ModelInfo struct {
	ID            string
	Vendor        string
	ContextTokens int
}

// An inferenceJob is a server's request to use the model.
type inferenceJob struct {
	dialect.Inference
	req    *jsonrpc.Request
	ctx    context.Context
	cancel context.CancelFunc
}

// inferenceQueue holds a connection's requests. They run one at a time, so that each knows what is left of the budget.
type inferenceQueue struct {
	waiting chan *inferenceJob
	jobs    sync.Map // by the request's id, for cancelling
}

func (q *inferenceQueue) cancel(id string) {
	if job, ok := q.jobs.Load(id); ok {
		job.(*inferenceJob).cancel()
	}
}

func (q *inferenceQueue) finish(job *inferenceJob) {
	job.cancel()
	q.jobs.CompareAndDelete(string(job.req.ID), job)
}

func (c *conn) queueInference(req *jsonrpc.Request) {
	asked, flaw := dialect.ReadInference(req.Params)
	if req.ID == nil {
		flaw = &dialect.Flaw{Field: "id", Reason: "is required, or nobody would get the answer"}
	}
	if flaw != nil {
		c.refuse(req, invalidParams(flaw))
		return
	}
	job := &inferenceJob{Inference: asked, req: req}
	job.ctx, job.cancel = context.WithCancel(c.ctx)
	c.inferences.jobs.Store(string(req.ID), job)
	select {
	case c.inferences.waiting <- job:
	default:
		c.inferences.finish(job)
		c.refuse(req, tryLater("too many inferences are waiting already"))
	}
}

func (c *conn) serveInferences() {
	for {
		select {
		case <-c.ctx.Done():
			return
		case job := <-c.inferences.waiting:
			if answer, refusal := c.infer(job); refusal != nil {
				c.refuse(job.req, refusal)
			} else {
				job.req.Reply(answer)
			}
			c.inferences.finish(job)
		}
	}
}

// spending is what a server has used of its budget on a day, in UTC. Its JSON form is stored.
type spending struct {
	Day    string `json:"day"`
	Tokens int    `json:"tokens"`
}

type inferenceAnswer struct {
	Content      string `json:"content"`
	Model        string `json:"model"`
	FinishReason string `json:"finishReason"`
	Usage        struct {
		InputTokens  int `json:"inputTokens"`
		OutputTokens int `json:"outputTokens"`
	} `json:"usage"`
}

func (c *conn) infer(job *inferenceJob) (*inferenceAnswer, *jsonrpc.Error) {
	if refusal := c.screenInference(job); refusal != nil {
		return nil, refusal
	}
	var spent spending
	if err := c.load(job.ctx, manifest.Reserved, &spent); err != nil {
		return nil, tryLater("the host could not read the inference budget")
	}
	if today := time.Now().UTC().Format(time.DateOnly); spent.Day != today {
		spent = spending{Day: today}
	}
	left := c.settings().InferenceTokensPerDay - spent.Tokens - job.Tokens
	if left <= 0 {
		return nil, wireError(codeUnavailable, "The inference budget for today is spent", errorData{Reason: "budget_exhausted"})
	}
	request := c.inferenceRequest(job)
	if request.MaxTokens > left || request.MaxTokens == 0 && left < usualAnswer {
		request.MaxTokens = left
	}
	result, err := c.handler.Infer(job.ctx, c.entry.id, request)
	if errors.Is(err, ErrBusy) {
		return nil, tryLater("the host is not running inferences now")
	}
	// What was cancelled or not counted still cost something, or a server could get around its budget that way.
	if used := result.InputTokens + result.OutputTokens; used > 0 {
		spent.Tokens += used
	} else if err == nil || job.ctx.Err() != nil {
		spent.Tokens += job.Tokens + len(result.Text)/4
	}
	saving, cancel := context.WithTimeout(context.WithoutCancel(job.ctx), saveTime)
	defer cancel()
	if err := c.save(saving, manifest.Reserved, spent); err != nil {
		c.log.Error("could not record the use of the inference budget", zap.Error(err))
	}
	if err != nil {
		c.log.Warn("a server's inference failed", zap.Error(err)) // the cause is the host's business, not the server's
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInternal, Message: "The inference failed or was cancelled"}
	}
	answer := &inferenceAnswer{Content: result.Text, Model: result.Model, FinishReason: "end_turn"}
	answer.Usage.InputTokens, answer.Usage.OutputTokens = result.InputTokens, result.OutputTokens
	if result.Truncated {
		answer.FinishReason = "max_tokens"
	}
	return answer, nil
}

func (c *conn) screenInference(job *inferenceJob) *jsonrpc.Error {
	if c.entry.registry.stopping() || job.ctx.Err() != nil {
		return tryLater("the host is stopping, or the request was cancelled")
	}
	if denial := c.authorise(job.FeatureSet, grant.InferenceRequest); denial != nil || !job.Stream {
		return denied(denial)
	}
	return denied(c.grant.Load().Check(grant.InferenceStreaming))
}

func (c *conn) inferenceRequest(job *inferenceJob) InferenceRequest {
	request := InferenceRequest{FeatureSet: job.FeatureSet, System: job.System, MaxTokens: job.MaxTokens}
	for _, m := range job.Messages {
		request.Messages = append(request.Messages, InferenceMessage(m))
	}
	if job.Stream {
		index := 0
		request.OnText = func(delta string) {
			if c.may(grant.InferenceStreaming) {
				c.peer.Notify("inference/chunk", struct {
					RequestID json.RawMessage `json:"requestId"`
					Index     int             `json:"index"`
					Delta     string          `json:"delta"`
				}{job.req.ID, index, delta})
				index++
			}
		}
	}
	return request
}

type modelInfo struct {
	ID            string   `json:"id"`
	Vendor        string   `json:"vendor"`
	ContextWindow int      `json:"contextWindow"`
	Capabilities  []string `json:"capabilities"`
}

func wireModel(m ModelInfo) *modelInfo {
	return &modelInfo{ID: m.ID, Vendor: m.Vendor, ContextWindow: m.ContextTokens, Capabilities: []string{"tools"}}
}
