package main

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
)

//go:embed starter.toml
var starterTemplate string

const (
	defaultAnthropicModel = "claude-sonnet-5-6"
	defaultOpenAIModel    = "gpt-5"
)

// starter returns a configuration that works in this environment, and the name of its provider.
func starter() (text, provider string) {
	hosted := func(provider, prefix, modelID string) string {
		lines := fmt.Sprintf("provider = %q\nmodel = %q", provider, cmp.Or(os.Getenv(prefix+"_MODEL"), modelID))
		for _, key := range []string{"api_key", "base_url"} {
			if name := prefix + "_" + strings.ToUpper(key); os.Getenv(name) != "" {
				lines += fmt.Sprintf("\n%s = \"${%s}\"", key, name)
			}
		}
		return lines
	}
	var table string
	switch {
	case os.Getenv("ANTHROPIC_API_KEY") != "":
		provider, table = "anthropic", hosted("anthropic", "ANTHROPIC", defaultAnthropicModel)
	case os.Getenv("OPENAI_API_KEY") != "" || os.Getenv("OPENAI_BASE_URL") != "":
		provider, table = "openai", hosted("openai", "OPENAI", defaultOpenAIModel)
	default:
		provider, table = "echo", `provider = "echo" # repeats what it is told; for a real model, use these lines instead:
# provider = "anthropic" # or "openai", with a base_url for any compatible server
# model = "`+defaultAnthropicModel+`"
# api_key = "${ANTHROPIC_API_KEY}"`
	}
	return strings.Replace(starterTemplate, "MODEL", table, 1), provider
}

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init",
		Short: "Write a short configuration that works",
		Long: `Write a short, commented configuration. It uses the model that ANTHROPIC_API_KEY or OPENAI_API_KEY gives, by
the variable's name, and otherwise the echo model. It never replaces a file.`,
		Example: `  ganglion init
  ganglion init --config ~/bot/ganglion.toml`,
		Args: arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			text, provider := starter()
			if err := os.MkdirAll(filepath.Dir(a.configPath), 0o700); err != nil {
				return err
			}
			file, err := os.OpenFile(a.configPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
			if errors.Is(err, fs.ErrExist) {
				return fmt.Errorf("%s is already there; edit it, or name another with --config", a.configPath)
			} else if err != nil {
				return err
			}
			_, err = file.WriteString(text)
			if err = errors.Join(err, file.Close()); err != nil {
				return err
			}
			a.out.Printf("Wrote %s, with the %s provider.\nTry it with \"ganglion chat\", then add your servers and \"ganglion run\".\n",
				a.configPath, provider)
			return nil
		},
	}
}
