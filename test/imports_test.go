package test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

const module = "github.com/ganglion-rt/ganglion/"

// importRules say what of ours a package may import, besides its own folder's packages. The first match counts.
var importRules = [][2]string{
	{`internal/routestore`, `wasmabi`},
	{`internal/memhost|internal/wasmmodule`, `modules|wasmabi|wasmabi/sandbox|mcpl|mcpl/content`},
	{`internal/bridge`, `runtime/record|wasmabi/sandbox`},
	{`internal/adminwire|internal/adminclient`, `admin|runtime|runtime/(record|trace)|mcpl`},
	{`internal/.*`, ``},
	{`wasmabi(/internal/wire)?`, `wasmabi/internal/wire`},
	{`wasmabi/.*`, `wasmabi|wasmabi/sandbox|wasmabi/internal/.*`},
	{`mcpl/content`, ``},
	{`mcpl(/.*)?`, `mcpl/.*`},
	{`router`, `wasmabi|wasmabi/sandbox`},
	{`modules`, `wasmabi/sandbox|mcpl|mcpl/content`},
	{`guests/builtin`, ``},
	{`guests(/.*)?`, `guests/.*|wasmabi`},
	{`runtime/model(/.*)?`, `runtime/model(/.*)?|mcpl/content`},
	{`runtime/examples/.*`, `runtime|runtime/(record|model(/.*)?)`},
	{`runtime/config`, `runtime|runtime/(model|gate)|guests/builtin|mcpl|modules|wasmabi/sandbox`},
	{`runtime(/.*)?`, `runtime/(internal/.*|model|gate|record|trace)|guests/builtin|mcpl|mcpl/content|modules|router|wasmabi|wasmabi/sandbox`},
	{`admin|inspect`, `runtime|runtime/(model|record|trace)|mcpl|router|wasmabi|wasmabi/sandbox`},
	{`cmd/.*|test(/.*)?`, `.*`}, // Go keeps them out of other folders' internal packages
}

// shares reports whether an import is of the top-level internal folder, by a package that is not compiled into guests.
func shares(pkg, imported string) bool {
	return matches(`internal/.*`, imported) && !matches(`guests(/.*)?|wasmabi(/internal/wire)?`, pkg)
}

func matches(pattern, s string) bool { return regexp.MustCompile(`^(` + pattern + `)$`).MatchString(s) }

func TestPackagesImportOnlyWhatTheirLayerAllows(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		pkg, allowed := strings.TrimPrefix(paths[0], module), "no rule"
		for _, rule := range importRules {
			if matches(rule[0], pkg) {
				allowed = rule[1]
				break
			}
		}
		for _, path := range paths[1:] {
			if ours, ok := strings.CutPrefix(path, module); ok && !matches(allowed, ours) && !shares(pkg, ours) {
				t.Errorf("%s imports %s", pkg, ours)
			}
		}
	}
}

func TestEmbeddersLinkNoDatabaseDriverOrPlatformThatTheyDoNotName(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", module+"runtime", module+"runtime/config", module+"inspect", module+"admin").Output()
	if err != nil {
		t.Fatal(err)
	}
	if found := regexp.MustCompile(`.*(jackc|mautrix|disgo|slack|telegram).*`).FindAllString(string(out), -1); found != nil {
		t.Errorf("they link %q", found)
	}
}
