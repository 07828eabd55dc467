package scan

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// describe writes out all that can be seen of a value.
func describe(out *strings.Builder, v Value) *strings.Builder {
	fmt.Fprintf(out, "(%d %q %q %v", v.Type, v.Raw, v.Str, v.Num)
	v.Members(func(name string, value Value) { out.WriteString(name); describe(out, value) })
	v.Each(func(element Value) bool { describe(out, element); return true })
	out.WriteString(")")
	return out
}

func FuzzParseAgreesWithOtherReaders(f *testing.F) {
	for _, seed := range []string{
		``, ` `, `{}`, `[ ]`, `[1,]`, `[,1]`, `{"a"}`, `{"a":}`, `{"a":1,}`, `{1:2}`, `[1}`, `[1] 2`, `[1 2]`, `[[`, `{"a":`,
		`-`, `-0`, `01`, `1.`, `.5`, `1e`, `1E+5`, `-1.5e-3`, `tru`, `truer`, `nul`, "\x00",
		`"`, `"\`, `"\x"`, `"\u12"`, `"\u12g4"`, "\"a\tb\"", "\"a longer line\nbreak\"", `"eight by\"tes\\"`, `"é ¢ Ü 日本語 \ud83d\ude00"`,
		` { "a" : [ 1 , { "b\n" : null } , [ ] , "]}" ] , "c" : { "d" : [ true , false ] } , "a" : -2 } `,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := Parse(text)
		if errors.Is(err, ErrTooDeep) {
			return
		}
		if (err == nil) != json.Valid([]byte(text)) {
			t.Fatalf("%q: %v", text, err)
		}
		plain := Of(gjson.Parse(strings.TrimSpace(text)))
		if got, want := describe(new(strings.Builder), v), describe(new(strings.Builder), plain); err == nil && got.String() != want.String() {
			t.Errorf("read as\n%s\nand not\n%s", got, want)
		}
	})
}

func TestDepthIsBounded(t *testing.T) {
	for depth, want := range map[int]error{MaxDepth: nil, MaxDepth + 1: ErrTooDeep, 1 << 20: ErrTooDeep} {
		if _, err := Parse(strings.Repeat("[", depth) + strings.Repeat("]", depth)); !errors.Is(err, want) {
			t.Errorf("%d levels: %v", depth, err)
		}
	}
}

func TestTextWithTooManyContainersToNoteIsReadAllTheSame(t *testing.T) {
	for _, n := range []int{maxSpans - 2, maxSpans - 1, maxSpans, maxSpans + 1} {
		v, err := Parse("[" + strings.Repeat("{},", n) + "7]")
		count, last := 0, ""
		v.Each(func(element Value) bool { count, last = count+1, element.Raw; return true })
		if err != nil || count != n+1 || last != "7" || len(v.spans) > maxSpans {
			t.Errorf("%d containers: %d elements, the last %q, %d notes, %v", n, count, last, len(v.spans), err)
		}
	}
}
