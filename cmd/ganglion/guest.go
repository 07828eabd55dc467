package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/wasmabi"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

func guestCommand(pr *printer, cfg *configFile) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "guest",
		Short: "Start, build, test and inspect a policy or a module",
		Example: `  ganglion guest new mine
  ganglion guest test mine
  ganglion guest build mine`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(guestNewCommand(pr), guestBuildCommand(pr), guestTestCommand(pr), guestInspectCommand(pr), guestExportCommand(pr, cfg))
	return cmd
}

func guestNewCommand(pr *printer) *cobra.Command {
	var language string
	var module bool
	cmd := &cobra.Command{
		Use:   "new DIR",
		Short: "Write a project for a policy or a module",
		Long: `Write a project with a working guest, its tests and a copy of the SDK. It needs nothing but Go, or Rust with the
target wasm32-unknown-unknown.`,
		Example: `  ganglion guest new mine
  ganglion guest new todo --module --lang rust`,
		Args: arguments(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir, role, table := args[0], wasmabi.RolePolicy, "[policy]"
			if module {
				role, table = wasmabi.RoleModule, "[modules.NAME]"
			}
			mainFile, err := guests.New(dir, guests.Language(language), role)
			if err != nil {
				return err
			}
			pr.out.Printf("Wrote a %s in %s. Edit it, and then:\n\n", role, filepath.Join(dir, mainFile))
			pr.out.Table(nil, [][]any{
				{"  ganglion guest test " + dir, "run " + filepath.Join(dir, guests.ScenarioFile)},
				{"  ganglion guest build " + dir, "write " + filepath.Join(dir, guests.WasmFile) + ", to name as wasm under " + table},
			})
			if !module {
				pr.out.Printf("\nA policy refuses settings that it does not read, so then remove the bundled policy's from [policy.config].\n")
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&language, "lang", string(guests.Go), "its `LANGUAGE`: go or rust")
	cmd.Flags().BoolVar(&module, "module", false, "write a module, and not a policy")
	_ = cmd.RegisterFlagCompletionFunc("lang",
		cobra.FixedCompletions([]string{string(guests.Go), string(guests.Rust)}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func guestBuildCommand(pr *printer) *cobra.Command {
	return &cobra.Command{
		Use:   "build [DIR]",
		Short: "Compile a project into DIR/guest.wasm",
		Long: `Compile a project into DIR/guest.wasm. The file is replaced in one step, and only if the build succeeds, so a host
that watches it never sees a part.`,
		Example: "  ganglion guest build mine && ganglion reload",
		Args:    arguments(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := projectDir(args)
			wasm, err := guests.Build(cmd.Context(), dir)
			if err != nil {
				return err
			}
			info, err := sandbox.Inspect(sandbox.Source{Name: dir, Wasm: wasm}, sandbox.Limits{WasmBytes: len(wasm)})
			if err == nil && len(info.ABI) == 0 {
				return fmt.Errorf("%s builds, but is no guest: it must be a main package or a cdylib that uses the SDK", dir)
			}
			file := filepath.Join(dir, guests.WasmFile)
			if err := replaceFile(file, wasm); err != nil {
				return err
			}
			pr.out.Printf("%s: %s\n", file, byteSize(len(wasm)))
			return nil
		},
	}
}

func projectDir(args []string) string {
	if len(args) == 0 {
		return "."
	}
	return args[0]
}

func byteSize(n int) string {
	switch {
	case n < 10_000:
		return count(n, "byte", "bytes")
	case n < 1_000_000:
		return fmt.Sprintf("%d kB", n/1000)
	}
	return fmt.Sprintf("%.1f MB", float64(n)/1e6)
}
