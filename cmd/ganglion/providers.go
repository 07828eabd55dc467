package main

import (
	"errors"
	"strings"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/config"
	"github.com/ganglion-rt/ganglion/runtime/model"
	"github.com/ganglion-rt/ganglion/runtime/model/anthropic"
	"github.com/ganglion-rt/ganglion/runtime/model/echo"
	"github.com/ganglion-rt/ganglion/runtime/model/openai"
	"github.com/ganglion-rt/ganglion/runtime/postgres"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

var (
	providers = map[string]func(config.Model) (model.Model, error){
		"anthropic": newAnthropic,
		"openai":    newOpenAI,
		"echo":      func(config.Model) (model.Model, error) { return echo.New(), nil },
	}
	engines = map[string]func() (sandbox.Engine, error){"wasmtime": newWasmtime}
)

func newCluster(c config.Cluster) (runtime.Cluster, error) { return postgres.New(postgres.Options(c)) }

func newAnthropic(m config.Model) (model.Model, error) {
	if m.API != "" {
		return nil, errors.New("this provider has only one API; leave api out")
	}
	if strings.HasSuffix(strings.TrimRight(m.BaseURL, "/"), "/v1") {
		return nil, errors.New("leave /v1 off base_url: this provider adds it")
	}
	return anthropic.New(m.APIKey, m.ID, anthropic.WithBaseURL(m.BaseURL), anthropic.WithHeaders(m.Headers),
		anthropic.WithContextTokens(m.ContextTokens), anthropic.WithMaxTokens(m.MaxTokens), anthropic.WithTimeout(m.Timeout),
		anthropic.WithEffort(m.Effort), anthropic.WithThinkingTokens(m.ThinkingTokens)), checkHosted(m)
}

func newOpenAI(m config.Model) (model.Model, error) {
	if m.ThinkingTokens > 0 {
		return nil, errors.New("this provider has no thinking_tokens; use effort")
	}
	return openai.New(m.APIKey, m.ID, openai.WithBaseURL(m.BaseURL), openai.WithHeaders(m.Headers),
		openai.WithContextTokens(m.ContextTokens), openai.WithMaxTokens(m.MaxTokens), openai.WithTimeout(m.Timeout),
		openai.WithEffort(m.Effort), openai.WithAPI(openai.API(m.API))), checkHosted(m)
}

func checkHosted(m config.Model) error {
	switch {
	case m.ID == "":
		return errors.New("this provider needs model, the id of one of its models")
	case m.APIKey == "" && m.BaseURL == "":
		return errors.New("this provider needs api_key, unless base_url names a server that takes none")
	}
	return nil
}
