//go:build cgo && !rust

package modules

import (
	"strconv"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/modules"
)

func TestGoroutinesAndRecoveryWorkInARewrittenGuest(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		r.start("", allow())
		r.expect("1804|1804", general, "resume", "resume")
	})
}

func TestAStringThatAGuestKeepsOutlivesItsRequest(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		r.start("", allow())
		var want string
		for i := range 100 {
			text := strings.Repeat(strconv.Itoa(i), 300)
			result, err := r.hooks.Tools[0].Run(r.Context(), modules.Turn{Message: modules.Message{Text: text}}, input("keep"))
			if want += text; err != nil || content.JoinText(result.Content) != want {
				r.Fatalf("call %d: the strings have changed, or %v", i, err)
			}
		}
	})
}

func TestWhatAGuestKeepsInMemoryStaysInItsChannel(t *testing.T) {
	onEachEngine(t, func(r *rig) {
		keep := func(place modules.Place, text string) string {
			result, err := r.hooks.Tools[0].Run(r.Context(), modules.Turn{Message: modules.Message{Place: place, Text: text}}, input("keep"))
			r.check(err)
			return content.JoinText(result.Content)
		}
		for shared, want := range map[bool]string{false: "a b ac", true: "a ab abc"} {
			r.start("{}", modules.Wasm{SharedState: shared})
			if got := keep(general, "a") + " " + keep(other, "b") + " " + keep(inThread, "c"); got != want {
				r.Errorf("got %q, want %q", got, want)
			}
		}
	})
}
