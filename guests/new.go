// Package guests starts and builds the projects in which policies and modules are written.
//
// The Go SDKs are its packages policy and module, and the Rust SDK is the crate in the folder rust. A new project is a
// copy of one of the starters, with a copy of its SDK. The folder examples holds policies and a module to learn from,
// and package builtin the bundled ones.
package guests

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

//go:embed guest policy module internal/serve rust/src rust/Cargo.toml rustfmt.toml
//go:embed starters/*.toml starters/*/*.go starters/*/src
var source embed.FS

// A Language is one that has an SDK.
type Language string

// The languages.
const (
	Go   Language = "go"
	Rust Language = "rust"
)

const (
	modulePath = "github.com/ganglion-rt/ganglion"
	goVersion  = "1.26"
	// starterName stands in the starters for the name of the project.
	starterName = `"starter"`
)

const goMod = `module %[1]s

go %[3]s

require %[2]s v0.0.0

// The SDK is copied into the project, so that it builds with nothing to download.
replace %[2]s => ./sdk
`

const cargoToml = `[package]
name = "%s-guest"
version = "0.1.0"
edition = "2021"

[lib]
crate-type = ["cdylib"]

[dependencies]
ganglion = { path = "sdk" } # a copy, so that the project builds with nothing to download

[profile.release]
lto = true
codegen-units = 1
strip = "debuginfo"

[workspace]
`

// New writes a project for a policy or a module, named after dir, and returns the name of its main file. The project
// needs nothing but its language's toolchain. New overwrites no file: if one is in the way, it writes nothing.
func New(dir string, language Language, role wasmabi.Role) (mainFile string, err error) {
	abs, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if role != wasmabi.RolePolicy && role != wasmabi.RoleModule {
		return "", fmt.Errorf("a guest is a policy or a module, and not %s", role)
	}
	name := projectName(filepath.Base(abs))
	p := project{".gitignore": []byte("/" + WasmFile + "\n/target/\n")}
	switch language {
	case Go:
		mainFile = "main.go"
		p["go.mod"] = fmt.Appendf(nil, goMod, "example.com/"+name+"/guest", modulePath, goVersion)
		p["sdk/go.mod"] = fmt.Appendf(nil, "module %s\n\ngo %s\n", modulePath, goVersion)
		err = p.add(wasmabi.Files(), ".", "sdk/wasmabi")
		delete(p, "sdk/wasmabi/files.go")
		for _, pkg := range []string{"guest", "internal/serve", role.String()} {
			err = errors.Join(err, p.add(source, pkg, "sdk/guests/"+pkg))
		}
	case Rust:
		mainFile = "src/lib.rs"
		p["Cargo.toml"] = fmt.Appendf(nil, cargoToml, name)
		err = errors.Join(p.add(source, "rust", "sdk"), p.add(source, "rustfmt.toml", "rustfmt.toml"))
	default:
		return "", fmt.Errorf("there is no SDK for %q: the languages are %s and %s", language, Go, Rust)
	}
	err = errors.Join(err,
		p.add(source, fmt.Sprintf("starters/%s-%s", language, role), "."),
		p.add(source, fmt.Sprintf("starters/%s.toml", role), ScenarioFile))
	if err != nil {
		return "", err
	}
	p[mainFile] = bytes.ReplaceAll(p[mainFile], []byte(starterName), fmt.Appendf(nil, "%q", name))
	return filepath.FromSlash(mainFile), p.write(dir)
}

// projectName makes a name that Go, Cargo and a manifest all take.
func projectName(folder string) string {
	name := regexp.MustCompile(`[^a-z0-9]+`).ReplaceAllString(strings.ToLower(folder), "-")
	name = strings.TrimLeft(name, "-0123456789")
	if name = strings.TrimRight(name[:min(len(name), 64)], "-"); name == "" {
		return "guest"
	}
	return name
}

// A project holds the content of files, by path.
type project map[string][]byte

func (p project) add(from fs.FS, root, to string) error {
	return fs.WalkDir(from, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(to, "sdk") && strings.HasSuffix(name, "_test.go") {
			return err
		}
		p[path.Join(to, relative(root, name))], err = fs.ReadFile(from, name)
		return err
	})
}

func relative(root, name string) string {
	if root == "." {
		return name
	}
	return strings.TrimPrefix(name, root)
}

func (p project) write(dir string) error {
	if _, err := os.Lstat(filepath.Join(dir, ".gitignore")); err == nil {
		delete(p, ".gitignore") // a fresh clone often has one
	}
	for name := range p {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return fmt.Errorf("%s already holds a project's files: choose another folder", dir)
		}
	}
	for name, content := range p {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(file, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}
