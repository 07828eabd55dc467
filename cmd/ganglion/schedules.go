package main

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/internal/adminclient"
	"github.com/ganglion-rt/ganglion/runtime"
)

func schedulesCommand(pr *printer, cfg *configFile) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:     "schedules",
		Short:   "List the schedules, each with its next time",
		Long:    "List the running host's schedules, or with no host those of the configuration.",
		Example: "  ganglion schedules",
		Args:    arguments(0, 0),
		RunE: onHost(cfg, func(ctx context.Context, host *adminclient.Client, _ []string) error {
			status, err := askStatus(ctx, host)
			if errors.Is(err, adminclient.ErrNoHost) {
				status.Schedules, err = configuredSchedules(cfg)
			}
			if err != nil {
				return err
			}
			return pr.report(orEmpty(status.Schedules), func() {
				var rows [][]any
				for _, s := range status.Schedules {
					rows = append(rows, []any{s.Name, s.Cron, cmp.Or(s.Channel, "(the trunk)"), s.Next.Format("Mon 2006-01-02 15:04:05 -07:00"), screen.Clip(s.Text, 50)})
				}
				pr.out.List("There are no schedules.", []string{"SCHEDULE", "CRON", "CHANNEL", "NEXT", "TEXT"}, rows)
			})
		}),
	})
}

func configuredSchedules(cfg *configFile) (list []runtime.ScheduleStatus, err error) {
	file, err := cfg.load()
	if err != nil {
		return nil, err
	}
	for _, s := range file.Runtime.Schedules {
		status, _ := s.Status(time.Now()) // it has been checked
		list = append(list, status)
	}
	return list, nil
}
