package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/cmd/ganglion/internal/screen"
	"github.com/ganglion-rt/ganglion/guests"
	"github.com/ganglion-rt/ganglion/guests/builtin"
	"github.com/ganglion-rt/ganglion/internal/textfile"
	"github.com/ganglion-rt/ganglion/wasmabi/sandbox"
)

type inspection struct {
	File        string         `json:"file"`
	Size        int            `json:"size"`
	MemoryBytes int            `json:"memory_bytes"`
	ABI         []int          `json:"abi"`
	Imports     []string       `json:"imports"`
	Exports     []string       `json:"exports"`
	Manifest    *shownManifest `json:"manifest"`
	Error       string         `json:"error,omitempty"` // why there is no manifest
}

type shownManifest struct {
	Name     string      `json:"name"`
	Version  string      `json:"version"`
	Role     string      `json:"role"`
	Requires []string    `json:"requires"`
	Handles  []string    `json:"handles"`
	Tools    []shownTool `json:"tools"`
}

type shownTool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
}

func guestInspectCommand(pr *printer) *cobra.Command {
	var settings, entry string
	var agents []string
	cmd := pr.jsonFlag(&cobra.Command{
		Use:   "inspect FILE",
		Short: "Show a guest's ABI, manifest, imports and size",
		Long: `Show a guest's ABI, manifest, imports and size. For its manifest it is initialised in the sandbox, with no
permissions. If that fails, the rest is still shown.`,
		Example: `  ganglion guest inspect mine/guest.wasm
  ganglion guest inspect builtin:notes`,
		Args: arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			source, err := readGuest(args[0])
			if err != nil {
				return err
			}
			if source.Config = []byte(settings); entry != "" {
				source.Entry = entry
			}
			info, err := sandbox.Inspect(source, sandbox.Limits{})
			if err != nil {
				return err
			}
			in := inspection{
				File: source.Name, Size: len(source.Wasm), MemoryBytes: info.MemoryBytes,
				ABI: orEmpty(info.ABI), Imports: orEmpty(info.Imports), Exports: orEmpty(info.Exports),
			}
			if in.Manifest, err = readManifest(cmd.Context(), source, agents); err != nil {
				in.Error = err.Error()
			}
			if err := pr.report(in, func() { showInspection(pr.out, in) }); err != nil {
				return err
			}
			return err
		},
	})
	cmd.Flags().StringVar(&settings, "settings", "", "its settings as `JSON`, if it needs any")
	cmd.Flags().StringVar(&entry, "entry", "", "the `NAME` of the guest, in a file that holds several")
	cmd.Flags().StringSliceVar(&agents, "agents", []string{"assistant"}, "the `NAMES` of the agents that it is told of")
	return cmd
}

// readGuest takes a file, a project that has been built, or builtin:NAME.
func readGuest(name string) (source sandbox.Source, err error) {
	source.Name = name
	switch bundled, isBundled := strings.CutPrefix(name, "builtin:"); {
	case isBundled && bundled == "policy":
		source.Wasm, source.Entry = builtin.Policy()
	case isBundled:
		if source.Wasm, source.Entry, isBundled = builtin.Module(bundled); !isBundled {
			err = fmt.Errorf("%s is not bundled: there are builtin:policy, builtin:notes and builtin:reminders", name)
		}
	default:
		if info, err := os.Stat(name); err == nil && info.IsDir() {
			source.Name = filepath.Join(name, guests.WasmFile)
		}
		source.Wasm, err = readWasm(source.Name, sandbox.Limits{})
	}
	return source, err
}

func readWasm(path string, limits sandbox.Limits) ([]byte, error) {
	wasm, err := textfile.ReadAny(path, limits.WithDefaults().WasmBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return wasm, nil
}

func readManifest(ctx context.Context, source sandbox.Source, agents []string) (*shownManifest, error) {
	g, err := sandbox.Load(ctx, source, sandbox.Options{Agents: agents})
	if err != nil {
		return nil, err
	}
	defer g.Close()
	m := g.Manifest()
	shown := &shownManifest{m.Name, m.Version, m.Role.String(), orEmpty(m.Requires), orEmpty(m.Handles), []shownTool{}}
	for _, t := range m.Tools {
		shown.Tools = append(shown.Tools, shownTool{t.Name, t.Description})
	}
	return shown, nil
}

func showInspection(out *screen.Screen, in inspection) {
	var rows [][]any
	add := func(label string, values ...string) {
		for _, value := range values {
			rows, label = append(rows, []any{screen.Cyan.Text(label), value}), ""
		}
	}
	var versions, tools []string
	for _, version := range in.ABI {
		versions = append(versions, strconv.Itoa(version))
	}
	add("file", in.File)
	add("size", fmt.Sprintf("%s, and %s of memory at the start", byteSize(in.Size), byteSize(in.MemoryBytes)))
	add("ABI", list(versions))
	if m := in.Manifest; m != nil {
		for _, t := range m.Tools {
			tools = append(tools, t.Name+": "+t.Description)
		}
		add("name", m.Name)
		add("version", m.Version)
		add("role", m.Role)
		add("requires", list(m.Requires))
		add("handles", list(m.Handles))
		add("tools", tools...)
	}
	if add("imports", in.Imports...); len(in.Imports) == 0 {
		add("imports", list(nil))
	}
	out.Table(nil, rows)
}
