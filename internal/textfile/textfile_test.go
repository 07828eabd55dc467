package textfile_test

import (
	"strings"
	"testing"

	"github.com/BurntSushi/toml"

	"github.com/ganglion-rt/ganglion/internal/textfile"
)

const awkward = `# [not.a.table]
a = """
b = [[[ \""" ""
"""""
'c.d' . "e\u0066" = '''\'''
[[rows]]
x = 1979-05-27 07:32:00Z # ]
[[rows]]
[rows.inner]
list = [ "]", # [
  { k = '\', "" = [] },
  [1, 2],
]
`

func TestEachValueIsFoundOnItsLine(t *testing.T) {
	lines, mistake := textfile.ScanTOML(awkward)
	if mistake != nil {
		t.Fatal(mistake)
	}
	list := []textfile.Step{{Key: "rows"}, {Index: 2}, {Key: "inner"}, {Key: "list"}}
	for want, path := range map[int][]textfile.Step{
		0: {{Key: "b"}}, 2: {{Key: "a"}}, 5: {{Key: "c.d"}, {Key: "ef"}}, 7: {{Key: "rows"}, {Index: 1}, {Key: "x"}},
		8: {{Key: "rows"}, {Index: 2}, {Key: "x"}}, 10: list,
		11: append(list, textfile.Step{Index: 2}, textfile.Step{Key: "k"}), 12: append(list, textfile.Step{Index: 3}),
	} {
		if got := lines.Find(path); got != want {
			t.Errorf("%v is on line %d, want %d", path, got, want)
		}
	}
}

// Whatever the parser takes, the scanner must have followed to its end, or a costly rest could hide behind it.
func FuzzNothingThatParsesHidesWhatFollows(f *testing.F) {
	f.Add(awkward)
	f.Add("a = {\n b = 1, # c\n}\n[ x . 'y' ]\nz = \"\"\"\\\\\"\"\"\"\"\n")
	f.Fuzz(func(t *testing.T, text string) {
		text, mistake := textfile.Decode([]byte(text))
		if _, refusal := textfile.ScanTOML(text); mistake != nil || refusal != nil {
			return
		}
		if _, err := toml.Decode(text+"\nlast = [[1]]", new(map[string]any)); err != nil {
			return
		}
		if _, refusal := textfile.ScanTOML(text + "\nlast = " + strings.Repeat("[", 100)); refusal == nil {
			t.Error("the nesting was not seen")
		}
	})
}

func TestBracketsInJSONsStringsAndCommentsAreNoNesting(t *testing.T) {
	deep := strings.Repeat("[", 100)
	if mistake := textfile.CheckJSON(`{"a": "\"` + deep + `", /* ` + deep + ` */ "b": 1} // ` + deep); mistake != nil {
		t.Error(mistake)
	}
	if mistake := textfile.CheckJSON("{\"a\\\\\": // \"\n" + deep); mistake == nil || mistake.Line != 2 {
		t.Errorf("got %v", mistake)
	}
}
