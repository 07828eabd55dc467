package test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

var recordAPI = flag.Bool("api.record", false, "add what is newly exported to testdata/api.txt")

const apiFile = "testdata/api.txt"

// Each line of the file is something that a user's program may rely on.
func TestPublicAPIOnlyGrows(t *testing.T) {
	data, err := os.ReadFile(apiFile)
	harness.Must(t, err)
	promised := strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
	exported := publicAPI(t)
	for _, line := range promised {
		if !slices.Contains(exported, line) {
			t.Errorf("this breaks programs that use %s", line)
		}
	}
	for _, line := range exported {
		if strings.Contains(line, "/internal/") {
			t.Errorf("users cannot name a type in %s", line)
		} else if !slices.Contains(promised, line) && !*recordAPI {
			t.Errorf("%s is new; if it is to work for ever, run this test with -api.record", line)
		}
	}
	if *recordAPI && !t.Failed() {
		harness.Must(t, os.WriteFile(apiFile, []byte(strings.Join(exported, "\n")+"\n"), 0o644))
	}
}

func publicAPI(t *testing.T) (lines []string) {
	out, err := exec.Command("go", "list", "-export", "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{.Export}}{{end}}`, module+"...").Output()
	harness.Must(t, err)
	files := map[string]string{}
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !strings.Contains(path, "/internal/") && !strings.HasPrefix(path, module+"test") {
			files[path] = file
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(files[path]) })
	for _, path := range slices.Sorted(maps.Keys(files)) {
		pkg, err := compiled.Import(path)
		harness.Must(t, err)
		l := apiLister{pkg: pkg}
		for _, name := range pkg.Scope().Names() {
			l.object(pkg.Scope().Lookup(name))
		}
		lines = append(lines, l.lines...)
	}
	return lines
}

// An apiLister words a package's exports so that a change that breaks no one, such as a new field or a parameter's new
// name, changes no line.
type apiLister struct {
	pkg   *types.Package
	lines []string
}

func (l *apiLister) add(format string, args ...any) {
	l.lines = append(l.lines, strings.TrimPrefix(l.pkg.Path(), module)+": "+strings.TrimSpace(fmt.Sprintf(format, args...)))
}

func (l *apiLister) object(o types.Object) {
	if !o.Exported() {
		return
	}
	switch o := o.(type) {
	case *types.Const:
		l.add("const %s %s = %s", o.Name(), l.word(o.Type()), o.Val())
	case *types.Var:
		l.add("var %s %s", o.Name(), l.word(o.Type()))
	case *types.Func:
		l.add("func %s%s", o.Name(), strings.TrimPrefix(l.word(o.Type()), "func"))
	case *types.TypeName:
		if o.IsAlias() {
			l.add("type %s = %s", o.Name(), l.word(types.Unalias(o.Type())))
		} else {
			l.named(o.Name(), o.Type())
		}
	}
}

func (l *apiLister) named(name string, typ types.Type) {
	methods := types.NewMethodSet(types.NewPointer(typ))
	switch u := typ.Underlying().(type) {
	case *types.Struct:
		l.add("type %s struct", name)
		for i := range u.NumFields() {
			if f := u.Field(i); f.Exported() {
				l.add("field %s.%s %s %s", name, f.Name(), l.word(f.Type()), u.Tag(i))
			}
		}
	case *types.Interface:
		methods = types.NewMethodSet(typ)
		if slices.ContainsFunc(slices.Collect(u.Methods()), func(m *types.Func) bool { return !usable(m) }) {
			l.add("type %s interface, sealed", name)
		} else { // users may implement it, so a new method would break them
			l.add("type %s interface of %d", name, u.NumMethods())
		}
	default:
		l.add("type %s %s", name, l.word(u))
	}
	for m := range methods.Methods() {
		if m.Obj().Exported() && (usable(m.Obj()) || !types.IsInterface(typ)) {
			l.add("method %s.%s%s", name, m.Obj().Name(), strings.TrimPrefix(l.word(m.Type()), "func"))
		}
	}
}

// usable reports whether another module could write a method.
func usable(m types.Object) bool {
	return m.Exported() && !strings.Contains(m.Type().String(), "/internal/")
}

func (l *apiLister) word(typ types.Type) string {
	if f, ok := typ.(*types.Signature); ok {
		params := l.words(f.Params())
		if last := len(params) - 1; f.Variadic() {
			params[last] = "..." + strings.TrimPrefix(params[last], "[]")
		}
		return strings.TrimSpace("func(" + strings.Join(params, ", ") + ") " + strings.Join(l.words(f.Results()), ", "))
	}
	return types.TypeString(typ, func(p *types.Package) string {
		if p == l.pkg {
			return ""
		}
		return strings.TrimPrefix(p.Path(), module)
	})
}

func (l *apiLister) words(tuple *types.Tuple) (words []string) {
	for v := range tuple.Variables() {
		words = append(words, l.word(v.Type()))
	}
	return words
}
