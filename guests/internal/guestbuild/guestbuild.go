// Package guestbuild builds this repository's Go guests, for its tests and for guests/builtin.
package guestbuild

import (
	"crypto/sha256"
	"fmt"
	"go/scanner"
	"go/token"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func goForWasm(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm", "CGO_ENABLED=0")
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(out), nil
}

// Build compiles a package into a guest.
func Build(pkg, output string) error {
	_, err := goForWasm("build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", output, pkg)
	return err
}

// SourceHash identifies the code that a guest is built from, outside the standard library. Comments and layout are
// left out, so that rewording one does not add a new binary to the history.
func SourceHash(pkg string) (string, error) {
	const eachFile = `{{if not .Standard}}{{$dir := .Dir}}{{range .GoFiles}}{{$dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	list, err := goForWasm("list", "-deps", "-f", eachFile, pkg)
	if err != nil {
		return "", err
	}
	files := strings.FieldsFunc(list, func(r rune) bool { return r == '\n' })
	slices.Sort(files)
	h := sha256.New()
	for _, file := range files {
		src, err := os.ReadFile(file)
		if err != nil {
			return "", err
		}
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(file, -1, len(src)), src, nil, scanner.ScanComments)
		for _, kind, text := s.Scan(); kind != token.EOF; _, kind, text = s.Scan() {
			if kind != token.COMMENT || strings.HasPrefix(text, "//go:") {
				fmt.Fprintf(h, "%s %q\n", kind, text)
			}
		}
	}
	return fmt.Sprintf("%x", h.Sum(nil)), nil
}
