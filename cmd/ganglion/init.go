package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/discover"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

//go:embed starter.toml
var starterTemplate string

const echoTable = `provider = "echo" # repeats what it is told; for a real model, use these lines instead:
# provider = "anthropic" # or "openai", with a base_url for any compatible server
# model = "` + discover.DefaultAnthropic + `"
# api_key = "${ANTHROPIC_API_KEY}"`

// A starterModel is the model of a first configuration. The zero value is the echo model.
type starterModel struct {
	discover.Model
	provider string
	access   string // the lines that say how it is reached
}

// starter returns a configuration that works with a model.
func starter(m starterModel) string {
	table := echoTable
	if m.provider != "" {
		table = fmt.Sprintf("provider = %q\nmodel = %q%s", m.provider, m.ID, m.access)
	}
	if m.ContextTokens > 0 {
		table += fmt.Sprintf("\ncontext_tokens = %d # what the server gives this model", m.ContextTokens)
		if answer := m.ContextTokens / 4; answer < model.DefaultMaxTokens {
			table += fmt.Sprintf("\nmax_tokens = %d", answer)
		}
	}
	return strings.Replace(starterTemplate, "MODEL", table, 1)
}

// hostedModel returns a model of the provider that the environment gives access to, if any.
func hostedModel(ctx context.Context, pr *printer) (starterModel, error) {
	var m starterModel
	choose := discover.Anthropic
	switch {
	case os.Getenv("ANTHROPIC_API_KEY") != "":
		m.provider = "anthropic"
	case os.Getenv("OPENAI_API_KEY") != "" || os.Getenv("OPENAI_BASE_URL") != "":
		m.provider, choose = "openai", discover.OpenAI
	default:
		return m, nil
	}
	prefix := strings.ToUpper(m.provider) + "_"
	for _, key := range []string{"api_key", "base_url"} {
		if name := prefix + strings.ToUpper(key); os.Getenv(name) != "" {
			m.access += fmt.Sprintf("\n%s = \"${%s}\"", key, name)
		}
	}
	baseURL, key := os.Getenv(prefix+"BASE_URL"), os.Getenv(prefix+"API_KEY")
	if m.ID = os.Getenv(prefix + "MODEL"); m.ID == "" {
		var err error
		if m.Model, err = choose(ctx, baseURL, key); errors.Is(err, discover.ErrNoModel) {
			return m, fmt.Errorf("no model of the provider %s can be chosen: %w; check %sBASE_URL and %[3]sAPI_KEY, or name one in %[3]sMODEL",
				m.provider, err, prefix)
		} else if err != nil {
			pr.warn("no model could be chosen from the provider's list (%v), so this uses %s; %sMODEL names another", err, m.ID, prefix)
			return m, nil
		}
	}
	if m.ContextTokens >= model.DefaultContextTokens { // a hosted model's larger requests cost more, so its owner must ask for them
		m.ContextTokens = 0
	}
	if baseURL != "" {
		tokens, err := discover.OllamaContext(ctx, baseURL, key, m.ID)
		if err != nil {
			pr.warn("Ollama: %v", err)
		}
		m.ContextTokens = cmp.Or(tokens, m.ContextTokens)
	}
	return m, nil
}

// localModel returns a model of the Ollama on this machine, or of the one that OLLAMA_HOST names, if there is one.
func localModel(ctx context.Context, pr *printer) starterModel {
	host := os.Getenv("OLLAMA_HOST")
	found, baseURL, err := discover.Ollama(ctx, host)
	if err != nil && (host != "" || !errors.Is(err, discover.ErrNoServer)) {
		pr.warn("Ollama: %v", err)
	}
	if found.ID == "" {
		return starterModel{}
	}
	return starterModel{found, "openai", fmt.Sprintf("\nbase_url = %q # Ollama", baseURL)}
}

func initCommand(pr *printer, cfg *configFile) *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a short configuration that works",
		Long: `Write a short, commented configuration. With ANTHROPIC_API_KEY or OPENAI_API_KEY it chooses a model from the
provider's list, and names the key by its variable. Otherwise it looks for an Ollama, on this machine or at OLLAMA_HOST,
and last it takes the echo model. It never replaces a file.`,
		Example: `  ganglion init
  ganglion init --config ~/bot/ganglion.toml`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			exists := fmt.Errorf("%s is already there; edit it, or name another with --config", cfg.path)
			if _, err := os.Lstat(cfg.path); err == nil {
				return exists
			}
			m, err := hostedModel(cmd.Context(), pr)
			if err != nil {
				return err
			}
			if m.provider == "" {
				m = localModel(cmd.Context(), pr)
			}
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			if err := os.MkdirAll(filepath.Dir(cfg.path), 0o700); err != nil {
				return err
			}
			file, err := os.OpenFile(cfg.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if errors.Is(err, fs.ErrExist) {
				return exists
			} else if err != nil {
				return err
			}
			_, err = file.WriteString(starter(m))
			if err = errors.Join(err, file.Close()); err != nil {
				return err
			}
			pr.out.Printf("Wrote %s, with the model %s.\nTry it with \"ganglion chat\", or connect a bot with \"ganglion add PLATFORM\".\n",
				cfg.path, cmp.Or(m.ID, "echo"))
			return nil
		},
	}
}
