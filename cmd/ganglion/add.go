package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"strings"

	"github.com/BurntSushi/toml"
	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/internal/textfile"
	"github.com/ganglion-rt/ganglion/mcpl/builtin"
)

const maxConfigBytes = 16 << 20

var bareKey = regexp.MustCompile(`^[\w-]+$`)

func addCommand(pr *printer, cfg *configFile) *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "add PLATFORM",
		Short: "Connect a bot on " + strings.Join(platformNames(), ", "),
		Long: `Connect a bot on a chat platform. Without the bot's token in the environment, this says how to make one. With it,
this logs in as the bot, and adds its server to the configuration, which names the token only by its variable.`,
		Example: `  ganglion add telegram
  ganglion add matrix --name chat`,
		Args:      arguments(1, 1),
		ValidArgs: platformNames(),
		RunE: func(cmd *cobra.Command, args []string) error {
			platform, err := builtin.Find(args[0])
			if err != nil {
				return err
			}
			name = cmp.Or(name, platform.Name)
			text, err := withServer(cfg.path, name, serverTable(name, platform))
			if err != nil {
				return err
			}
			if err := requireVariables(platform); err != nil {
				return err
			}
			bot, err := platform.Check(cmd.Context())
			if err != nil {
				return fmt.Errorf("could not log in, so %s is unchanged: %w", cfg.path, err)
			}
			if err := replaceFile(cfg.path, []byte(text)); err != nil {
				return err
			}
			pr.out.Printf("Logged in as %s, and added [servers.%s] to %s.\n", bot, name, cfg.path)
			pr.out.Printf("Start \"ganglion run\" with the same variables, and send the bot a direct message.\n" +
				"It answers with a code for \"ganglion pair --admin CODE\".\n")
			return nil
		},
	}
	cmd.Flags().StringVar(&name, "name", "", "the server's `ID` (default: the platform's name)")
	return cmd
}

// requireVariables shows how to make the bot, unless all of its variables are set.
func requireVariables(p builtin.Platform) error {
	var missing []string
	var lines string
	for _, v := range p.Variables {
		if lines += fmt.Sprintf("  export %s=...  # %s\n", v.Name, v.About); strings.TrimSpace(os.Getenv(v.Name)) == "" {
			missing = append(missing, v.Name)
		}
	}
	if missing == nil {
		return nil
	}
	fmt.Fprintf(os.Stdout, "%s\n\nThen run this command again, after:\n%s\n", p.Guide, lines)
	return fmt.Errorf("not set: %s", strings.Join(missing, ", "))
}

// serverTable writes out only plain addresses. All else is named by its variable.
func serverTable(name string, p builtin.Platform) string {
	variables := p.Variables
	if elsewhere := strings.ToUpper(p.Name) + "_API_URL"; os.Getenv(elsewhere) != "" {
		variables = append(variables, builtin.Variable{Name: elsewhere})
	}
	var env []string
	for _, v := range variables {
		value := strings.TrimSpace(os.Getenv(v.Name))
		if u, err := url.Parse(value); v.Secret || err != nil || u.User != nil || u.RawQuery != "" {
			value = "${" + v.Name + "}"
		}
		env = append(env, fmt.Sprintf("%s = %q", v.Name, value))
	}
	return fmt.Sprintf("[servers.%s]\nbuiltin = %q\nenv = { %s }\n", name, p.Name, strings.Join(env, ", "))
}

// withServer returns the text of a configuration with a server's table at its end.
func withServer(path, name, table string) (string, error) {
	if !bareKey.MatchString(name) {
		return "", fmt.Errorf("the name %q may have only letters, digits, - and _", name)
	}
	data, err := textfile.Read(path, maxConfigBytes)
	if err != nil {
		return "", adviseInit(fmt.Errorf("cannot read the configuration %s: %w", path, err))
	}
	text, mistake := textfile.Decode(data)
	if mistake == nil {
		_, mistake = textfile.ScanTOML(text)
	}
	if mistake != nil {
		return "", fmt.Errorf("%s: %w", path, mistake)
	}
	keys, err := toml.Decode(text, new(struct{}))
	if err != nil { // whose words may quote a secret
		syntax, _ := errors.AsType[toml.ParseError](err)
		line := syntax.Position.Line
		return "", fmt.Errorf("%s:%d: this is not valid TOML%s; \"ganglion check\" says more", path, line, textfile.Hint(text, line))
	} else if keys.IsDefined("servers", name) {
		return "", fmt.Errorf("%s already has [servers.%s]; edit that, or choose another id with --name", path, name)
	}
	text = strings.TrimRight(text, "\n") + "\n\n" + table
	if _, err := toml.Decode(text, new(struct{})); err != nil {
		return "", fmt.Errorf("%s has its servers in a form that takes no further table; add this one by hand:\n%s", path, table)
	}
	if strings.Contains(string(data), "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	return text, nil
}
