package meter

import (
	"bytes"
	"os"
	"testing"
)

func bundledPolicy(t *testing.T) []byte {
	wasm, err := os.ReadFile("../../../guests/builtin/policy.wasm")
	if err != nil {
		t.Fatal(err)
	}
	return wasm
}

func TestGosDataSegmentsAreJoinedIntoAFew(t *testing.T) {
	m, err := Rewrite(bundledPolicy(t), Limits{MemoryBytes: 64 << 20, TableEntries: 100_000})
	if err != nil {
		t.Fatal(err)
	}
	if sections, _ := split(&reader{src: m.Wasm, pos: len(header)}); sections[sectionData].u32() > 100 {
		t.Error("more than 100 are left")
	}
}

func TestOnlyTheUntouchedOutputOfAKnownGoIsTrustedToResumeAsGoDoes(t *testing.T) {
	wasm := bundledPolicy(t)
	trusted := func(wasm []byte) bool {
		sections, custom := split(&reader{src: wasm, pos: len(header)})
		return builtByGo(custom["producers"], sections[sectionCode])
	}
	if !trusted(wasm) {
		t.Error("the bundled policy is not: check its release of Go, and add that to goReleases")
	}
	if trusted(bytes.ReplaceAll(wasm, []byte("go1."), []byte("go9."))) {
		t.Error("an unknown release is")
	}
	reshaped := []byte(header)
	for r := (&reader{src: wasm, pos: len(header)}); r.more(); {
		reshaped = appendSized(append(reshaped, r.byte()), r.take(r.u32()))
	}
	if trusted(reshaped) {
		t.Error("a file that another tool has written is")
	}
}
