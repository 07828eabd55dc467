package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"maunium.net/go/mautrix"

	"github.com/ganglion-rt/ganglion/internal/homeserver"
	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

// The README's four commands, and then a conversation through kills of the host.
func TestFourCommandsMakeAMatrixBotThatLosesNothing(t *testing.T) {
	address := homeserver.Start(t)
	person, bot := homeserver.Register(t, address, "person"), homeserver.Register(t, address, "bot")
	h := harness.New(t)
	h.Env = append(h.Env, "MATRIX_URL="+address, "MATRIX_TOKEN="+bot.AccessToken)
	h.Do("init")
	h.Do("add", "matrix")
	written, err := os.ReadFile(filepath.Join(h.Dir, "ganglion.toml"))
	if harness.Must(t, err); strings.Contains(string(written), bot.AccessToken) {
		t.Error("the configuration holds the token")
	}
	run := func() { h.Process = harness.Spawn(t, h.Command("run")) }
	run()

	room := homeserver.Invite(t, person, bot.UserID, "")
	say := func(text string) {
		_, err := person.SendText(t.Context(), room, text)
		harness.Must(t, err)
	}
	answers := func() (all string) {
		page, err := person.Messages(t.Context(), room, "", "", mautrix.DirectionBackward, nil, 500)
		harness.Must(t, err)
		for _, e := range page.Chunk {
			if e.Sender == bot.UserID {
				all += gjson.GetBytes(e.Content.VeryRaw, "body").Str + "\n"
			}
		}
		return all
	}
	await := func(text string) { harness.Await(t, text, func() bool { return strings.Contains(answers(), text) }) }
	say("hello there")
	await("ganglion pair")
	h.Do("pair", "--admin", regexp.MustCompile(`ganglion pair (?:--admin )?([\w-]+)`).FindStringSubmatch(answers())[1])
	await("hello there")

	const rounds = 8
	for round := range rounds {
		say(fmt.Sprintf("before kill %d.", round))
		time.Sleep(time.Duration(round*round) * 15 * time.Millisecond)
		h.Kill()
		say(fmt.Sprintf("after kill %d.", round))
		run()
		if round%2 == 1 { // otherwise the next kill meets a start
			await(fmt.Sprintf("after kill %d.", round))
		}
	}
	// Dendrite forgets the txnId of a request that was cut off, even if it took the post, so the room may show one twice.
	all, history := answers(), h.Do("history", "matrix/"+room.String())
	for round := range rounds {
		for _, when := range []string{"before", "after"} {
			if text := fmt.Sprintf("%s kill %d.", when, round); strings.Count(history, text) != 2 || !strings.Contains(all, text) {
				t.Errorf("%q was not heard once and echoed once:\n%s\nThe room has:\n%s", text, history, all)
			}
		}
	}
	h.Stop()
}
