package runtime_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestGuidesCodeComesFromTheExamples(t *testing.T) {
	read := func(file string) string {
		data, err := os.ReadFile(file)
		must(t, err)
		return string(data)
	}
	examples, block := read("example_test.go")+read("module_example_test.go"), regexp.MustCompile("(?s)```go\n(.*?)```")
	blocks := append(block.FindAllStringSubmatch(read("../docs/embedding.md"), -1), block.FindStringSubmatch(read("../README.md")))
	for _, code := range blocks {
		for line := range strings.Lines(code[1]) {
			holds(t, examples, strings.TrimSpace(line))
		}
	}
}
