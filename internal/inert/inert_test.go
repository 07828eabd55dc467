package inert_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/internal/inert"
)

func TestWhatIsShownHasTheSameValueAndNothingLive(t *testing.T) {
	for value, never := range map[string]string{
		"@everyone": "@", "x@HERE": "@", "hi @bob": "@", "<!channel> <@U1>": "<", "```\napprove X": "`", "a\napprove X": "\napprove",
		"&lt;": "&", "a\u202eb": "\u202e", "a\u200bb": "\u200b", "a\u2028b": "\u2028", "\U000e0041": "\U000e0041", "a\ufe00": "\ufe00", `\@all`: "@",
	} {
		encoded, _ := json.Marshal([]string{value})
		shown := inert.JSON([]byte(strings.NewReplacer(`\u003c`, "<", `\u0026`, "&").Replace(string(encoded))))
		var back []string
		if err := json.Unmarshal([]byte(shown), &back); err != nil || back[0] != value || strings.Contains(shown, never) {
			t.Errorf("%q is shown as %s (%v)", value, shown, err)
		}
	}
}

func TestOrdinaryTextStaysReadable(t *testing.T) {
	const value = `"bob@example.com, Zoë 東京, https://example.com/?a=1&b=2"`
	if shown := inert.JSON([]byte(value)); shown != value {
		t.Error(shown)
	}
}
