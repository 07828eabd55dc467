package main

import (
	"cmp"
	goruntime "runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

// version is set by the linker in a release.
var version string

func programVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return cmp.Or(version, info.Main.Version)
	}
	return cmp.Or(version, "(devel)")
}

func versionCommand(pr *printer) *cobra.Command {
	return pr.jsonFlag(&cobra.Command{
		Use:     "version",
		Short:   "Print the version, the guest ABI and the engines",
		Example: "  ganglion version --json",
		Args:    arguments(0, 0),
		RunE: func(*cobra.Command, []string) error {
			info := struct {
				Version  string   `json:"version"`
				ABI      int      `json:"abi"`
				Engines  []string `json:"engines"`
				Go       string   `json:"go"`
				Platform string   `json:"platform"`
			}{programVersion(), wasmabi.Version, []string{"wazero"}, goruntime.Version(), goruntime.GOOS + "/" + goruntime.GOARCH}
			if _, err := newWasmtime(); err == nil {
				info.Engines = append(info.Engines, "wasmtime")
			}
			return pr.report(info, func() {
				pr.out.Printf("ganglion %s (ABI %d; %s; %s %s)\n", info.Version, info.ABI, list(info.Engines), info.Go, info.Platform)
			})
		},
	})
}
