package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// examples are the files whose code the manual shows. They import only public packages.
var examples = []string{
	"*/*example_test.go", "runtime/config/example_test.go", "wasmabi/wasmtime/example_test.go", "test/manual/*example_test.go",
	"runtime/examples/*/main.go",
}

// foreign names look like ours in the manual, and are units, headers, Go's own methods or the ABI's messages.
var foreign = []string{
	"KiB", "Origin", "Init", "Route", "HostCall", "HostAnswer", "UnmarshalText",
}

var (
	goBlock  = regexp.MustCompile("(?s)```go\n(.*?)```")
	anyBlock = regexp.MustCompile("(?s)```.*?```")
	span     = regexp.MustCompile("`[^`]+`")
	// goSpan matches a span such as `Stop`, `*model.Error` or `Spawn(key, agent)`.
	goSpan   = regexp.MustCompile("^`\\*?(\\w+(?:\\.\\w+)*)(?:\\(.*\\))?`$")
	exported = regexp.MustCompile(`\b(?:[A-Z][a-z]\w*|ID)\b`)
)

func read(t *testing.T, patterns ...string) map[string]string {
	files := map[string]string{}
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(filepath.Join(harness.Root(t), pattern))
		if len(paths) == 0 {
			t.Fatalf("no file matches %s", pattern)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			harness.Must(t, err)
			files[path] = string(data)
		}
	}
	return files
}

func TestTheManualsGoCodeComesFromTheExamples(t *testing.T) {
	words := func(line string) string { return strings.Join(strings.Fields(line), " ") }
	var all strings.Builder
	for _, source := range read(t, examples...) {
		all.WriteString(words(source))
	}
	for path, page := range read(t, "README.md", "docs/*.md") {
		for _, block := range goBlock.FindAllStringSubmatch(page, -1) {
			for line := range strings.Lines(block[1]) {
				if !strings.Contains(all.String(), words(line)) {
					t.Errorf("%s: no example has the line %q", filepath.Base(path), words(line))
				}
			}
		}
	}
}

func TestTheExamplesUseEveryGoNameInTheManual(t *testing.T) {
	used := map[string]bool{}
	for path, source := range read(t, examples...) {
		file, err := parser.ParseFile(token.NewFileSet(), path, source, parser.SkipObjectResolution)
		harness.Must(t, err)
		ast.Inspect(file, func(node ast.Node) bool {
			if name, ok := node.(*ast.Ident); ok {
				used[name.Name] = true
			}
			return true
		})
	}
	for path, page := range read(t, "README.md", "docs/*.md") {
		if filepath.Base(path) == "architecture.md" { // it names internal code
			continue
		}
		for _, code := range span.FindAllString(anyBlock.ReplaceAllString(page, ""), -1) {
			for _, name := range exported.FindAllString(goSpan.ReplaceAllString(goSpan.FindString(code), "$1"), -1) {
				if !used[name] && !slices.Contains(foreign, name) {
					t.Errorf("%s: no example uses %s, of %s", filepath.Base(path), name, code)
				}
			}
		}
	}
}
