package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/inspect"
	"github.com/ganglion-rt/ganglion/internal/bridge"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

// A candidate is how the policy to replay departs from the configured one.
type candidate struct{ file, settings string }

func replayCommand(pr *printer, cfg *configFile) *cobra.Command {
	var c candidate
	var since string
	var opts inspect.ReplayOptions
	cmd := pr.jsonFlag(&cobra.Command{
		Use:   "replay",
		Short: "Try a policy on past traffic",
		Long: `Run the stored journal through a candidate policy, and report what would change. It needs no model and no
server, writes nothing, and works whether or not the host is running.

The candidate is the configuration's [policy] as it is now, with the guest or the settings that flags give.`,
		Example: `  ganglion replay --policy mine/guest.wasm
  ganglion replay --since 7d --settings '{"scope": "thread"}'`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if opts.Since, err = parseSince(since); err != nil {
				return err
			}
			report, err := replay(cmd.Context(), pr.errs, cfg, c, opts)
			if err != nil {
				return err
			}
			return pr.report(report, func() { showReplay(pr.out, report) })
		},
	})
	cmd.Flags().StringVar(&c.file, "policy", "", "the candidate's `FILE`, or builtin:policy")
	cmd.Flags().StringVar(&c.settings, "settings", "", "its settings as `JSON`, in place of [policy.config]")
	cmd.Flags().StringVar(&since, "since", "", "start at this date, or this long ago")
	cmd.Flags().BoolVar(&opts.InForce, "in-force", false, "start when the latest policy came into force")
	_ = cmd.MarkFlagFilename("policy", "wasm")
	return cmd
}

func replay(ctx context.Context, errs *screen.Screen, cfg *configFile, c candidate, opts inspect.ReplayOptions) (inspect.Report, error) {
	store, err := cfg.openStore(ctx)
	if err != nil {
		return inspect.Report{}, err
	}
	defer store.Close()
	outline, err := cfg.outline()
	if err != nil {
		return inspect.Report{}, err
	}
	guest, err := c.load(ctx, errs, outline)
	if err != nil {
		return inspect.Report{}, err
	}
	defer guest.Close()
	opts.Agents, opts.Progress = outline.Agents, replayProgress(errs)
	return inspect.Replay(ctx, store, guest, opts)
}

func (c candidate) load(ctx context.Context, errs *screen.Screen, outline bridge.Outline) (guest *sandbox.Guest, err error) {
	source := outline.Policy
	if c.file == "builtin:policy" || c.file == "" && source.Wasm == nil {
		source.Name = "builtin:policy"
		source.Wasm, source.Entry = builtin.Policy()
	} else if c.file != "" {
		if source.Wasm, err = readWasm(c.file, outline.Limits); err != nil {
			return nil, err
		}
		source.Name = c.file
	}
	if c.settings != "" {
		source.Config = []byte(c.settings)
	}
	opts := sandbox.Options{Engine: outline.Engine, Limits: outline.Limits, Agents: outline.Agents, Role: wasmabi.RolePolicy}
	guest, err = sandbox.Load(ctx, source, opts)
	if err == nil || c.file == "" || c.settings != "" || len(source.Config) == 0 {
		return guest, err
	}
	if outline.Policy.Wasm == nil && c.file != "builtin:policy" { // the settings were written for the bundled policy
		source.Config = nil
		if guest, bareErr := sandbox.Load(ctx, source, opts); bareErr == nil {
			errs.Printf("%s does not take the bundled policy's [policy.config], so it is given no settings.\n", c.file)
			return guest, nil
		}
	}
	return nil, fmt.Errorf("%w\nit was given [policy.config]; --settings '{}' gives it none", err)
}

// replayProgress rewrites one line on a terminal, and elsewhere adds one now and then. A quick replay shows none.
func replayProgress(errs *screen.Screen) func(done, total int64) {
	gap, format := 5*time.Second, "Replayed %d of %d decisions.\n"
	terminal := screen.IsTerminal(os.Stderr)
	if terminal {
		gap, format = 200*time.Millisecond, "\rReplayed %d of %d decisions."
	}
	last, shown := time.Now(), false
	return func(done, total int64) {
		if time.Since(last) >= gap || shown && done == total {
			errs.Printf(format, done, total)
			last, shown = time.Now(), true
		}
		if terminal && shown && done == total {
			errs.Printf("\n")
		}
	}
}

var differenceWords = map[inspect.DifferenceKind]string{
	inspect.KindFault:         "would be parked, since the candidate faults",
	inspect.KindMended:        "would no longer be parked",
	inspect.KindNowhere:       "would be routed nowhere",
	inspect.KindSomewhere:     "would be routed, instead of nowhere",
	inspect.KindElsewhere:     "would be routed elsewhere",
	inspect.KindWake:          "would wake otherwise",
	inspect.KindConversations: "would start or stop other conversations",
	inspect.KindText:          "would be delivered or answered with other text",
}

func eventName(e inspect.Example) string {
	switch {
	case e.Timer != "":
		return "timer " + e.Timer
	case e.Module != "":
		return strings.TrimSpace("module " + e.Module + " " + e.MessageID)
	}
	return cmp.Or(e.MessageID, "a message with no id")
}

func showReplay(out *screen.Screen, r inspect.Report) {
	verdict := screen.Green.Text("Nothing would change.")
	if r.Changed > 0 {
		verdict = screen.Yellow.Text(count(r.Changed, "decision", "decisions") + " would change.")
	}
	out.Printf("Replayed %s. %s\n", count(r.Messages, "message", "messages"), verdict)
	if r.Erased > 0 {
		out.Printf("%s erased, and taken as decided then.\n", count(r.Erased, "more was", "more were"))
	}
	out.Printf("\n")
	row := func(name string, t inspect.Totals) []any {
		return []any{name, t.Routed, t.Conversations, t.Stops, t.Wakes, t.Replies, t.Faults}
	}
	out.Table([]string{"", "ROUTED", "CONVERSATIONS", "STOPS", "WAKES", "REPLIES", "FAULTS"},
		[][]any{row("recorded", r.Recorded), row("candidate", r.Candidate)})
	for _, d := range r.Differences {
		out.Printf("\n%s\n", screen.Bold.Text(fmt.Sprintf("%d %s:", d.Count, cmp.Or(differenceWords[d.Kind], string(d.Kind)))))
		for _, e := range d.Examples {
			out.Printf("  %s %s %s %s\n", screen.Dim.Text(timestamp(e.Time)), channelName(record.Channel{Server: e.Server, ID: e.Channel}),
				screen.Cyan.Text(eventName(e)), screen.Clip(e.Text, 60))
			out.Table(nil, [][]any{
				{"    recorded", e.Recorded.Outcome, screen.Dim.Text(e.Recorded.Reason)},
				{"    candidate", e.Candidate.Outcome, screen.Dim.Text(e.Candidate.Reason)},
			})
		}
		if more := d.Count - len(d.Examples); more > 0 {
			out.Printf("  and %d more\n", more)
		}
	}
}
