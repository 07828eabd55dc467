package approval_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime/internal/approval"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func TestVerdictsAsPeopleTypeThem(t *testing.T) {
	const yes, none = "{AB23CD45 true }", ""
	for message, want := range map[string]string{
		"approve AB23CD45": yes, "  Approve\u00a0ab23cd45.\n": yes, "<@U1> approve `AB23CD45`": yes, "@**The Bot** `approve AB23CD45`": yes,
		"@bot, @other approve AB23CD45": yes, "bot: approve AB23CD45": yes, "kim: @bot !approve AB23CD45": yes,
		"deny AB23CD45": "{AB23CD45 false }", "DENY AB23CD45: too much": "{AB23CD45 false too much}",
		"approve AB23CD45 if it is small": none, "@bot never approve AB23CD45": none, "> approve AB23CD45": none, "approve it": none, "approve AB23CD45?": none,
	} {
		v, found := approval.ReadVerdict(message, "kim", strings.Contains(message, "ot"))
		if found != (want != none) || found && fmt.Sprint(v) != want {
			t.Errorf("%q gives %v, %v", message, v, found)
		}
	}
}

func TestArgumentsAreShownWholeOrTheCallCannotBeApprovedFromTheChat(t *testing.T) {
	for size, shown := range map[int]bool{30_000: true, 100_000: false} {
		post := approval.Request(&record.Approval{ID: "AB23CD45", Input: fmt.Appendf(nil, `{"a":"%s","z":"the tail"}`, strings.Repeat("x", size))})
		if strings.Contains(post, "the tail") != shown || strings.Contains(post, "AB23CD45") != shown {
			t.Errorf("%d bytes give %.200s", size, post)
		}
	}
}
