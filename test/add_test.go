package test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestAddWritesAServerOnlyOnceItsTokenWorks(t *testing.T) {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/bot1:the-right-token/getMe" {
			_, _ = io.WriteString(w, `{"ok": true, "result": {"id": 1, "username": "the_bot"}}`)
		} else {
			http.Error(w, `{"ok": false, "error_code": 401}`, http.StatusUnauthorized)
		}
	}))
	defer api.Close()
	h := newHost(t)
	h.Env = append(h.Env, "TELEGRAM_BOT_TOKEN=", "TELEGRAM_API_URL="+api.URL)
	holds(t, h.Refuse("add", "telegram"), "ganglion init")
	h.Write("ganglion.toml", "[models.main]\nprovider\u00a0= \"echo\"\n")
	holds(t, h.Refuse("add", "telegram"), "ganglion.toml:2", "no-break")
	const before = "\ufeff[models.main]\r\nprovider = \"echo\"\r\n[agents.a]\r\nmodel = \"main\" # no end of line"
	path := h.Write("ganglion.toml", before)
	holds(t, h.Refuse("add", "irc"), "matrix", "telegram")
	holds(t, h.Refuse("add", "telegram"), "TELEGRAM_BOT_TOKEN")
	guide, _ := h.Command("add", "telegram").Output()
	holds(t, string(guide), "@BotFather", "export TELEGRAM_BOT_TOKEN")
	h.Env = append(h.Env, "TELEGRAM_BOT_TOKEN=1:the-wrong-token")
	holds(t, h.Refuse("add", "telegram"), "does not know TELEGRAM_BOT_TOKEN")
	equal(t, read(t, path), before)

	h.Env = append(h.Env, "TELEGRAM_BOT_TOKEN=1:the-right-token\n")
	holds(t, h.Do("add", "Telegram"), "@the_bot", "pair --admin")
	holds(t, read(t, path), "# no end of line\r\n", `"${TELEGRAM_BOT_TOKEN}"`, api.URL)
	equal(t, strings.Contains(read(t, path), "the-right-token"), false)
	holds(t, h.Do("check"), "is good")
	holds(t, h.Refuse("add", "telegram"), "--name")

	h.Env = append(h.Env, "TELEGRAM_BOT_TOKEN=1:a-revoked-token")
	h.Process = harness.Spawn(t, h.Command("run"))
	harness.Await(t, "servers to name the token", func() bool {
		out, _ := h.Command("servers").Output()
		return strings.Contains(string(out), "@BotFather")
	})
	h.Stop()
	drafts, _ := filepath.Glob(filepath.Join(h.Dir, ".ganglion*"))
	equal(t, len(drafts), 0)
}

func TestMistakesInABuiltInServerAreNamed(t *testing.T) {
	h := newHost(t)
	h.Set("servers.a", object{"builtin": "telegran"})
	h.Set("servers.b", object{"builtin": "telegram"})
	h.Set("servers.c", object{"builtin": "telegram", "command": "x"})
	h.Save()
	holds(t, h.Refuse("check"), `"telegran" is unknown`, "telegram needs TELEGRAM_BOT_TOKEN", "has no command")
}
