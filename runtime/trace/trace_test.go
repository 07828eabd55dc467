package trace_test

import (
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime/trace"
)

func TestKindsListsEveryConstant(t *testing.T) {
	source, err := os.ReadFile("trace.go")
	if err != nil {
		t.Fatal(err)
	}
	var declared []trace.Kind
	for _, found := range regexp.MustCompile(`Kind = "(\w+)"`).FindAllSubmatch(source, -1) {
		declared = append(declared, trace.Kind(found[1]))
	}
	if !slices.Equal(trace.Kinds(), declared) {
		t.Errorf("listed %q\ndeclared %q", trace.Kinds(), declared)
	}
}
