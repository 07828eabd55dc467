package main

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/mcpl"
	"github.com/ganglion-rt/ganglion/runtime"
	"github.com/ganglion-rt/ganglion/runtime/config"
)

func (a *app) schedulesCommand() *cobra.Command {
	return a.jsonFlag(&cobra.Command{
		Use:     "schedules",
		Short:   "List the schedules, each with its next time",
		Long:    "List the running host's schedules, or with no host those of the configuration.",
		Example: "  ganglion schedules",
		Args:    arguments(0, 0),
		RunE: a.onHost(func(ctx context.Context, host *adminclient.Client, _ []string) error {
			status, err := askStatus(ctx, host)
			if errors.Is(err, adminclient.ErrNoHost) {
				status.Schedules, err = a.configuredSchedules()
			}
			if err != nil {
				return err
			}
			return a.report(flatten(status.Schedules), func() {
				var rows [][]any
				for _, s := range status.Schedules {
					rows = append(rows, []any{s.Name, s.Cron, cmp.Or(s.Channel, "(the trunk)"), s.Next.Format("Mon 2006-01-02 15:04:05 -07:00"), screen.Clip(s.Text, 50)})
				}
				a.table("There are no schedules.", []string{"SCHEDULE", "CRON", "CHANNEL", "NEXT", "TEXT"}, rows)
			})
		}),
	})
}

func (a *app) configuredSchedules() (list []runtime.ScheduleStatus, err error) {
	file, err := a.load()
	if err != nil {
		return nil, err
	}
	for _, s := range file.Runtime.Schedules {
		status, _ := s.Status(time.Now()) // it has been checked
		list = append(list, status)
	}
	return list, nil
}

// strayChannels warns of the channels of schedules and webhooks that are not there. Only a running host knows which
// channels a server has.
func (a *app) strayChannels(ctx context.Context, c runtime.Config) (warnings config.Problems) {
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
			warnings = append(warnings, config.Problem{File: a.configPath, Key: key + ".channel", Message: why})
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
