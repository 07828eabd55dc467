package test

import (
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestMessagesFindsWhatWasIgnoredWithAndWithoutAHostUntilItIsForgotten(t *testing.T) {
	t.Parallel()
	const secret = "sk-not-to-be-found"
	h := harness.New(t)
	h.Set("models.main.api_key", secret)
	h.Chat.SetChannels("dm1", "ops")
	h.Start()
	forgotten := h.Chat.Say("ops", "The deploy was mine")
	ignored := h.Chat.Say("ops", "Is the DEPLOY done? "+secret)
	answered := h.Chat.Say("dm1", "deploy it")
	harness.Await(t, "the reply", func() bool { return h.JSON("messages", "--outcome", "replied").Get("#").Int() == 1 })
	h.Do("forget", "--message", forgotten)

	check := func() {
		t.Helper()
		for args, want := range map[string]string{
			"":                       answered + " " + ignored,
			"--limit 1":              answered,
			"--limit 0 --since 1h":   answered + " " + ignored,
			"--since 2999-01-01":     "",
			"chat/ops --grep deploy": ignored,
			"--author chat/u1 dm1":   answered,
			"--author nobody":        "",
			"--outcome unrouted":     ignored,
			"--grep mine":            "",
			"--grep d.*y":            "",
			"--grep " + secret[:6]:   "",
		} {
			var ids []string
			for _, id := range h.JSON(strings.Fields("messages " + args)...).Get("#.message_id").Array() {
				ids = append(ids, id.Str)
			}
			if got := strings.Join(ids, " "); got != want {
				t.Errorf("messages %s lists %q, and not %q", args, got, want)
			}
		}
		holds(t, h.Do("messages", "chat/ops"), ignored, "unrouted", "Is the DEPLOY done? [redacted]")
		newest := harness.Spawn(t, h.Command("messages", "--grep", "deploy", "--limit", "1"))
		newest.Wait()
		_, hint, _ := strings.Cut(newest.Stderr.String(), "--before ")
		next, _, _ := strings.Cut(hint, " ")
		holds(t, h.Do("messages", "--grep", "deploy", "--limit", "1", "--before", next), ignored)
		holds(t, h.Refuse("messages", "--outcome", "lost"), "unrouted", `"lost"`)
	}
	check()
	h.Stop()
	check()
}
