package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/scenario"
	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/runtime/record"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func guestTestCommand(pr *printer) *cobra.Command {
	var wasm, engine, only string
	cmd := pr.jsonFlag(&cobra.Command{
		Use:   "test [DIR | SCENARIO-FILE]",
		Short: "Run a guest's scenarios through the real router and sandbox",
		Long: `Run DIR/scenarios.toml, and show where the guest does not do what it expects. A project is built afresh, and its
guest.wasm is left alone, so a host that watches that file never gets an untested guest. A folder that holds no Go or
Rust project is tested by its guest.wasm.`,
		Example: `  ganglion guest test mine
  ganglion guest test routing.toml --wasm builtin:policy`,
		Args: arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			path := projectDir(args)
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				path = filepath.Join(path, guests.ScenarioFile)
			}
			file, err := scenario.Read(path)
			if err != nil {
				return err
			}
			file.Scenarios = slices.DeleteFunc(file.Scenarios, func(s scenario.Scenario) bool { return !strings.Contains(s.Name, only) })
			if len(file.Scenarios) == 0 {
				return fmt.Errorf("%s has no scenario with %q in its name", path, only)
			}
			var opts sandbox.Options
			if opts.Engine, err = namedEngine(engine); err != nil {
				return err
			}
			source, err := guestUnderTest(cmd.Context(), filepath.Dir(path), wasm)
			if err != nil {
				return err
			}
			return runScenarios(cmd.Context(), pr, file, source, opts)
		},
	})
	cmd.Flags().StringVar(&wasm, "wasm", "", "test this `FILE` or builtin:NAME, and build nothing")
	cmd.Flags().StringVar(&engine, "engine", "wazero", "the `ENGINE`: wazero or wasmtime")
	cmd.Flags().StringVar(&only, "run", "", "run only the scenarios with `TEXT` in their name")
	return cmd
}

func namedEngine(name string) (sandbox.Engine, error) {
	if name == "wazero" {
		return nil, nil
	}
	if engines[name] == nil {
		return nil, fmt.Errorf("there is no engine %q: there are wazero and wasmtime", name)
	}
	return engines[name]()
}

func guestUnderTest(ctx context.Context, dir, file string) (sandbox.Source, error) {
	if file != "" {
		return readGuest(file)
	}
	wasm, err := guests.Build(ctx, dir)
	if errors.Is(err, guests.ErrNoProject) {
		return readGuest(dir)
	}
	return sandbox.Source{Name: filepath.Join(dir, guests.WasmFile), Wasm: wasm}, err
}

func runScenarios(ctx context.Context, pr *printer, file *scenario.File, source sandbox.Source, opts sandbox.Options) error {
	results, failed := []scenario.Result{}, 0
	err := scenario.Run(ctx, file, source, opts, func(r scenario.Result) {
		if results = append(results, r); r.Failure != nil {
			failed++
		}
		if !pr.json {
			showResult(pr.out, r)
		}
	})
	if err == nil {
		err = pr.report(results, func() {})
	}
	if err == nil && failed > 0 {
		err = fmt.Errorf("%d of %s failed", failed, count(len(results), "scenario", "scenarios"))
	}
	return err
}

func showResult(out *screen.Screen, r scenario.Result) {
	const indent = "        "
	f := r.Failure
	if f == nil {
		out.Printf("%s    %s\n", screen.Green.Text("ok"), r.Name)
		return
	}
	out.Printf("%s  %s\n      step %d, %s (- expected, + happened):\n", screen.Red.Text("FAIL"), r.Name, f.Step, f.What)
	for _, line := range f.Diff {
		style := map[byte]screen.Style{'-': screen.Red, '+': screen.Green}[line[0]]
		out.Printf(indent+"%s\n", screen.Block(line, indent+"  ").In(style))
	}
	if f.Reason != "" {
		out.Printf("      its reason: %s\n", f.Reason)
	}
	if f.Output != "" {
		out.Printf("      it printed:\n"+indent+"%s\n", screen.Block(f.Output, indent))
	}
	if len(f.Stack) > 0 && !strings.Contains(f.Output, "\ngoroutine ") { // Go's own trace says more
		out.Printf("      it was in:\n"+indent+"%s\n", screen.Block(strings.Join(f.Stack, "\n"), indent))
	}
}

func guestExportCommand(pr *printer, cfg *configFile) *cobra.Command {
	var before int
	var channel string
	cmd := &cobra.Command{
		Use:   "export MESSAGE-ID",
		Short: "Print a stored message as a scenario",
		Long: `Print a stored message as a scenario that expects what the policy did with it. Earlier messages of its channel lead
up to it, since a scenario starts from nothing. Change what it expects to what should have happened, and mend the policy.

The scenario holds what people wrote: read it before you share it.`,
		Example:           "  ganglion guest export m-42 >> mine/scenarios.toml",
		Args:              arguments(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			store, err := cfg.openStore(cmd.Context())
			if err != nil {
				return err
			}
			defer store.Close()
			stories, err := store.Explain(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			story, err := chooseStory(stories, args[0], channel)
			if err != nil {
				return err
			}
			routings, _, err := store.Routings(cmd.Context())
			if err != nil {
				return err
			}
			text, err := scenario.Export(cmd.Context(), story, routings, max(before, 0))
			if err != nil {
				return fmt.Errorf("message %s: %w", args[0], err)
			}
			pr.out.Printf("%s\n", screen.Block(strings.TrimSuffix(text, "\n"), ""))
			return nil
		},
	}
	cmd.Flags().IntVar(&before, "before", 20, "lead up to it with at most `N` messages")
	cmd.Flags().StringVar(&channel, "channel", "", "its `SERVER/CHANNEL`, where several have a message of that id")
	return cmd
}

// chooseStory takes the newest of a channel's messages with an id.
func chooseStory(stories []record.Story, id, channel string) (record.Story, error) {
	var places []string
	var chosen record.Story
	for _, s := range stories {
		if place := s.Channel.Server + "/" + s.Channel.ID; channel == "" || channel == place {
			places, chosen = append(places, place), s
		}
	}
	slices.Sort(places)
	switch places = slices.Compact(places); {
	case len(places) == 0:
		return chosen, fmt.Errorf("no stored message has the id %q", id)
	case len(places) > 1:
		return chosen, fmt.Errorf("%s each have a message %q: choose one with --channel", list(places), id)
	}
	return chosen, nil
}
