// Package builtin embeds the bundled policy and modules, built from guests/bundled by `make guests`.
package builtin

import _ "embed"

// A policy may import no host functions, so the modules cannot share its binary.
var (
	//go:embed policy.wasm
	policy []byte
	//go:embed modules.wasm
	modules []byte
)

// Policy returns the bundled policy. The caller must not change the bytes.
func Policy() (wasm []byte, entry string) { return policy, "" }

// Module returns the bundled module named "notes" or "reminders". The caller must not change the bytes.
func Module(name string) (wasm []byte, entry string, ok bool) {
	if name != "notes" && name != "reminders" {
		return nil, "", false
	}
	return modules, name, true
}
