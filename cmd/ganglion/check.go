package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

func checkCommand(pr *printer, cfg *configFile) *cobra.Command {
	var tryModels bool
	cmd := pr.jsonFlag(&cobra.Command{
		Use:     "check",
		Short:   "Load the configuration and its guests, and start nothing",
		Long:    "Load the configuration and run each guest's Init. It starts no server, and works beside a running host.",
		Example: "  ganglion check && ganglion reload\n  ganglion check --models",
		Args:    arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			var warnings config.Problems
			file, err := cfg.load()
			if err == nil {
				warnings = slices.Concat(file.Warnings, missingCommands(cfg.path, file.Runtime), strayPeople(cfg.path, file.Runtime),
					strayChannels(cmd.Context(), cfg.path, file.Runtime))
				err = runtime.Check(cmd.Context(), file.Runtime)
			}
			var models []runtime.ModelCheck
			if err == nil && tryModels {
				models = runtime.CheckModels(cmd.Context(), file.Runtime.Models)
				var more config.Problems
				more, err = modelProblems(cfg.path, models)
				warnings = append(warnings, more...)
			}
			if pr.json {
				problems, ok := errors.AsType[config.Problems](err)
				if err != nil && !ok {
					problems = config.Problems{{File: cfg.path, Message: err.Error()}}
				}
				return errors.Join(err, pr.out.JSON(struct {
					OK       bool                 `json:"ok"`
					Problems []config.Problem     `json:"problems"`
					Warnings []config.Problem     `json:"warnings"`
					Models   []runtime.ModelCheck `json:"models,omitempty"`
				}{err == nil, orEmpty(problems), orEmpty(warnings), models}))
			}
			for _, m := range models {
				if m.OK {
					pr.out.Printf("models.%s: %s answers\n", m.Name, m.ID)
				}
			}
			for _, warning := range warnings {
				pr.warn("%s", warning)
			}
			if err != nil {
				return err
			}
			c := file.Runtime
			pr.out.Printf("%s is good: %s, %s, %s, %s\n", cfg.path, count(len(c.Agents), "agent", "agents"),
				count(len(c.Servers), "server", "servers"), count(len(c.Modules), "module", "modules"),
				count(len(c.Gate.Rules), "gate rule", "gate rules"))
			return nil
		},
	})
	cmd.Flags().BoolVar(&tryModels, "models", false, "also make one small request with a tool to each model")
	return cmd
}
