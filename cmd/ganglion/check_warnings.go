package main

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/chat"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/internal/glob"
	"github.com/ganglion-rt/ganglion/internal/spelling"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

// missingCommands is only a warning: the host may run as another user, and tries a server until it starts.
func missingCommands(path string, c runtime.Config) config.Problems {
	var warnings config.Problems
	for _, s := range c.Servers {
		if s.Command == "" || s.Env["PATH"] != "" {
			continue
		}
		if _, err := exec.LookPath(s.Command); err != nil {
			warnings = append(warnings, config.Problem{File: path, Key: "servers." + s.ID + ".command", Message: err.Error()})
		}
	}
	return warnings
}

// strayPeople warns of the patterns under [people] whose server does not exist, and which so admit no one.
func strayPeople(path string, c runtime.Config) (warnings config.Problems) {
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
			warnings = append(warnings, config.Problem{File: path, Key: "people." + key, Message: why})
		}
	}
	check("allow", c.People.Allow)
	check("admins", c.People.Admins)
	check("channels", c.People.Channels)
	return warnings
}

// strayChannels warns of the channels of schedules and webhooks that are not there. Only a running host knows which
// channels a server has.
func strayChannels(ctx context.Context, path string, c runtime.Config) (warnings config.Problems) {
	ctx, cancel := context.WithTimeout(ctx, hostPatience)
	defer cancel()
	host := adminclient.New(c.Dir)
	check := func(key string, channel runtime.Channel) {
		var why string
		switch {
		case channel.ID == "":
		case !slices.ContainsFunc(c.Servers, func(s mcpl.Server) bool { return s.ID == channel.Server }):
			why = "there is no server " + channel.Server
		default:
			why, _ = host.ChannelProblem(ctx, channel) // with no host there is no telling
		}
		if why != "" {
			warnings = append(warnings, config.Problem{File: path, Key: key + ".channel", Message: why})
		}
	}
	for _, s := range c.Schedules {
		check("schedules."+s.Name, s.Channel)
	}
	for _, w := range c.Webhooks {
		check("webhooks."+w.Name, w.Channel)
	}
	return warnings
}

// modelProblems sorts what is wrong with models into warnings and an error.
func modelProblems(path string, checks []runtime.ModelCheck) (warnings config.Problems, err error) {
	var problems config.Problems
	for _, check := range checks {
		problem := config.Problem{File: path, Key: "models." + check.Name, Message: check.Problem}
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
