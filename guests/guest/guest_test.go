package guest

import (
	"encoding/json"
	"slices"
	"testing"
	"time"
	"unicode/utf8"
)

func TestAStarStandsForAnyText(t *testing.T) {
	for c, want := range map[[2]string]bool{
		{"a*c*", "abcd"}: true, {"*", ""}: true, {"ab", "ab"}: true, {"*/x", "a/b/x"}: true,
		{"a*a", "a"}: false, {"a", "ab"}: false, {"*x*", "abc"}: false,
	} {
		if Match(c[0], c[1]) != want {
			t.Errorf("%q: want %v", c, want)
		}
	}
}

func TestEachTypeIsRead(t *testing.T) {
	o, _ := ParseObject([]byte(`{"b": true, "i": 3.0, "f": 1e-1, "d": "1.5d30m", "l": ["a"], "n": null, "raw": {"x": 1}}`))
	if !o.Bool("b", false) || o.Int("i", 0) != 3 || o.Float("f", 0) != 0.1 || o.Duration("d", 0) != 36*time.Hour+30*time.Minute ||
		!slices.Equal(o.Strings("l"), []string{"a"}) || o.String("n", "else") != "else" || string(o.Object("raw").JSON()) != `{"x": 1}` {
		t.Error("a value was misread")
	}
	if o.RejectUnread(); o.Err() != nil {
		t.Error(o.Err())
	}
}

func FuzzJSONIsReadAsTheStandardLibraryReadsIt(f *testing.F) {
	for _, seed := range []string{`"a\n\u00e9\ud83d\ude00\ud83dx\ud83d\u0041"`, `{"a": [1, -0.5e+3, null]}`, `[1,]`, `01`, `"\x"`, `{"a"}`, `1 2`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := parse(text)
		if (err == nil) != json.Valid([]byte(text)) && len(text) < 2*maxDepth {
			t.Fatalf("got %v", err)
		}
		var want string
		if err == nil && v.kind == kindString && utf8.ValidString(text) && (json.Unmarshal([]byte(text), &want) != nil || v.text != want) {
			t.Fatalf("got %q, want %q", v.text, want)
		}
	})
}
