package main

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/runtime"
)

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s", err, cmd.UseLine())
}

// arguments takes from least to most arguments; a negative most means any number.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, fmt.Errorf("%s needs more arguments", cmd.Name()))
		case most >= 0 && len(args) > most:
			return usageError(cmd, fmt.Errorf("%s does not expect %q", cmd.Name(), args[most]))
		}
		return nil
	}
}

func parseID(what, arg string) (int64, error) {
	id, err := strconv.ParseInt(strings.TrimPrefix(arg, "#"), 10, 64)
	if err != nil || id < 1 {
		return 0, fmt.Errorf("%q is not the number of a %s", arg, what)
	}
	return id, nil
}

func parseChannel(arg string) (runtime.Channel, error) {
	server, id, _ := strings.Cut(arg, "/")
	if server == "" || id == "" {
		return runtime.Channel{}, fmt.Errorf("%q is not a channel; write it as SERVER/CHANNEL", arg)
	}
	return runtime.Channel{Server: server, ID: id}, nil
}
