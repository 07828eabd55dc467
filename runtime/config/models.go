package config

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

// Model is a table under [models], as a provider's constructor is given it. Zero fields were left out.
type Model struct {
	Provider       string
	ID             string // the model key
	API            string // "responses" or "chat"
	BaseURL        string
	APIKey         string
	Headers        map[string]string
	ContextTokens  int
	MaxTokens      int
	Timeout        time.Duration
	Effort         string
	ThinkingTokens int
}

// builtModels are those of one load, by the JSON of their settings.
type builtModels map[string]model.Model

// namedModels are the tables under [models].
type namedModels struct {
	byName    map[string]model.Model // one that has mistakes is there, but nil
	fallbacks map[string][]string
	prices    map[string]*runtime.Price
}

func (l *Loader) readModels(root *table) (namedModels, builtModels) {
	models, fallbacks := map[string]model.Model{}, map[string][]string{}
	prices := map[string]*runtime.Price{}
	tables, _ := root.values["models"].(map[string]any)
	names, built := slices.Sorted(maps.Keys(tables)), builtModels{}
	root.each("models", func(name string, t *table) {
		fallbacks[name] = readFallback(t, name, names)
		prices[name] = readPrice(t)
		before := t.failures
		settings := readModel(t, slices.Sorted(maps.Keys(l.Providers)))
		models[name] = nil
		if t.failures > before {
			return
		}
		key, _ := json.Marshal(settings) // it has only strings and numbers
		if m := l.models[string(key)]; m != nil {
			models[name] = m
		} else if m, err := l.Providers[settings.Provider](settings); err == nil {
			models[name] = m
		} else {
			t.fail("", "%v", err)
		}
		if built[string(key)] == nil {
			built[string(key)] = models[name]
		}
	})
	return namedModels{models, fallbacks, prices}, built
}

const maxFallbacks = 32

func readFallback(t *table, own string, tables []string) []string {
	names := t.list("fallback")
	if len(names) > maxFallbacks {
		t.fail("fallback", "a model may have %d fallbacks", maxFallbacks)
		return nil
	}
	for i, name := range names {
		switch _, found := slices.BinarySearch(tables, name); {
		case name == own:
			t.fail("fallback", "a model cannot be its own fallback")
		case !found:
			t.fail("fallback", "there is no [models.%s]%s", name, suggest(name, tables))
		case slices.Contains(names[:i], name):
			t.fail("fallback", "%s is named twice", name)
		}
	}
	return names
}

func readModel(t *table, providers []string) Model {
	t.require("provider")
	m := Model{
		Provider:       t.choice("provider", providers...),
		ID:             t.text("model"),
		API:            t.choice("api", "responses", "chat"),
		APIKey:         t.secret("api_key"),
		Headers:        t.secretPairs("headers"),
		ContextTokens:  t.count("context_tokens"),
		MaxTokens:      t.count("max_tokens"),
		Timeout:        t.duration("timeout"),
		Effort:         t.text("effort"),
		ThinkingTokens: t.count("thinking_tokens"),
	}
	if base, ok := t.lookup("base_url", "a URL"); ok && base != "" {
		if u, err := url.Parse(base); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			t.fail("base_url", "must be a URL that begins with http:// or https://")
		}
		t.keepURLSecrets(base)
		m.BaseURL = base
	}
	context, answer := cmp.Or(m.ContextTokens, model.DefaultContextTokens), cmp.Or(m.MaxTokens, model.DefaultMaxTokens)
	if answer >= context {
		t.fail("max_tokens", "%d leaves no room in context_tokens, which is %d; lower it", answer, context)
	}
	if m.ThinkingTokens >= answer {
		t.fail("thinking_tokens", "must be below max_tokens, which is %d", answer)
	}
	return m
}
