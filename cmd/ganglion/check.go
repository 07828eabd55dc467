package main

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/chat"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/glob"
	"github.com/ganglion-rt/ganglion/internal/spelling"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

func (a *app) checkCommand() *cobra.Command {
	var tryModels bool
	cmd := a.jsonFlag(&cobra.Command{
		Use:     "check",
		Short:   "Load the configuration and its guests, and start nothing",
		Long:    "Load the configuration and run each guest's Init. It starts no server, and works beside a running host.",
		Example: "  ganglion check && ganglion reload\n  ganglion check --models",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var warnings config.Problems
			file, err := a.load()
			if err == nil {
				warnings = slices.Concat(file.Warnings, a.missingCommands(file.Runtime), a.strayPeople(file.Runtime), a.strayChannels(cmd.Context(), file.Runtime))
				err = runtime.Check(cmd.Context(), file.Runtime)
			}
			var models []runtime.ModelCheck
			if err == nil && tryModels {
				models = runtime.CheckModels(cmd.Context(), file.Runtime.Models)
				var more config.Problems
				more, err = a.modelProblems(models)
				warnings = append(warnings, more...)
			}
			if a.json {
				problems, ok := errors.AsType[config.Problems](err)
				if err != nil && !ok {
					problems = config.Problems{{File: a.configPath, Message: err.Error()}}
				}
				return errors.Join(err, a.out.JSON(struct {
					OK       bool                 `json:"ok"`
					Problems []config.Problem     `json:"problems"`
					Warnings []config.Problem     `json:"warnings"`
					Models   []runtime.ModelCheck `json:"models,omitempty"`
				}{err == nil, flatten(problems), flatten(warnings), models}))
			}
			for _, m := range models {
				if m.OK {
					a.out.Printf("models.%s: %s answers\n", m.Name, m.ID)
				}
			}
			for _, warning := range warnings {
				a.errs.Printf("%s %s\n", screen.Yellow.Text("warning:"), warning)
			}
			if err != nil {
				return err
			}
			c := file.Runtime
			a.out.Printf("%s is good: %s, %s, %s, %s\n", a.configPath, count(len(c.Agents), "agent", "agents"),
				count(len(c.Servers), "server", "servers"), count(len(c.Modules), "module", "modules"),
				count(len(c.Gate.Rules), "gate rule", "gate rules"))
			return nil
		},
	})
	cmd.Flags().BoolVar(&tryModels, "models", false, "also make one small request with a tool to each model")
	return cmd
}

// missingCommands is only a warning: the host may run as another user, and tries a server until it starts.
func (a *app) missingCommands(c runtime.Config) config.Problems {
	var warnings config.Problems
	for _, s := range c.Servers {
		if s.Command == "" || s.Env["PATH"] != "" {
			continue
		}
		if _, err := exec.LookPath(s.Command); err != nil {
			warnings = append(warnings, config.Problem{File: a.configPath, Key: "servers." + s.ID + ".command", Message: err.Error()})
		}
	}
	return warnings
}

// strayPeople warns of the patterns under [people] whose server does not exist, and which so admit no one.
func (a *app) strayPeople(c runtime.Config) (warnings config.Problems) {
	servers := []string{chat.ServerID}
	for _, s := range c.Servers {
		servers = append(servers, s.ID)
	}
	check := func(key string, patterns []string) {
		for _, pattern := range patterns {
			server, _, _ := strings.Cut(pattern, "/")
			if slices.ContainsFunc(servers, glob.Compile(server).Match) {
				continue
			}
			why := fmt.Sprintf("%q matches no one, since there is no server %s", pattern, server)
			if near := spelling.Nearest(server, servers); near != "" {
				why += "; did you mean " + near + "?"
			}
			warnings = append(warnings, config.Problem{File: a.configPath, Key: "people." + key, Message: why})
		}
	}
	check("allow", c.People.Allow)
	check("admins", c.People.Admins)
	check("channels", c.People.Channels)
	return warnings
}
