package test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestOwnerGetsAFirstAnswerWithTheCommandThatTheLogShows(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Set("people", nil)
	h.Start()
	id := h.Chat.Say("dm1", "hello")
	h.AwaitLog("ganglion pair --admin")
	command := regexp.MustCompile(`ganglion (pair --admin (\w+))`).FindStringSubmatch(h.Process.Stderr.String())
	h.Chat.Reply("dm1", "ganglion pair "+command[2])
	for _, args := range [][]string{{"people"}, {"explain", id}, strings.Fields(command[1])} {
		if out := h.Do(args...); !strings.Contains(out, "chat/u1") {
			t.Errorf("%s printed %s", args, out)
		}
	}
	h.Chat.Reply("dm1", "hello")
	h.Do("unpair", "chat/u1")
	if out := h.Refuse("unpair", "chat/u1"); !strings.Contains(out, "is not paired") {
		t.Error(out)
	}
	h.Do("pair", "chat/u2")
	h.Stop()
	if people := h.JSON("people").Get("#.id").Raw; people != `["u2"]` {
		t.Errorf("with no host, the people are %s", people)
	}
}

func TestCheckWarnsOfAPatternWhoseServerDoesNotExist(t *testing.T) {
	t.Parallel()
	h := harness.New(t)
	h.Set("people.allow", []string{"*", "ch*/u1", "terminal/me"})
	h.Set("people.admins", []string{"chta/u9"})
	h.Save()
	warnings := h.JSON("check").Get("warnings")
	if len(warnings.Array()) != 1 || !strings.Contains(warnings.Raw, "people.admins") || !strings.Contains(warnings.Raw, "did you mean chat?") {
		t.Error(warnings.Raw)
	}
}
