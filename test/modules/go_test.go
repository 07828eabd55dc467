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
