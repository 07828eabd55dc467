package main

import (
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

// modelProblems sorts what is wrong with models into warnings and an error.
func (a *app) modelProblems(checks []runtime.ModelCheck) (warnings config.Problems, err error) {
	var problems config.Problems
	for _, check := range checks {
		problem := config.Problem{File: a.configPath, Key: "models." + check.Name, Message: check.Problem}
		if !check.OK {
			problems = append(problems, problem)
		} else if check.Problem != "" {
			warnings = append(warnings, problem)
		}
	}
	if len(problems) > 0 {
		return warnings, problems
	}
	return warnings, nil
}
