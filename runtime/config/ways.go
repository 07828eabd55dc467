package config

import (
	"cmp"
	"strings"
	"time"

	"github.com/ganglion-rt/ganglion/runtime"
)

func readSchedules(root *table, zone *time.Location) (schedules []runtime.Schedule) {
	root.each("schedules", func(name string, t *table) {
		t.require("cron", "text")
		s := runtime.Schedule{
			Name: name, Cron: t.text("cron"), Timezone: cmp.Or(readTimezone(t), zone), Channel: t.channel("channel"),
			Text: t.text("text"), Grace: t.duration("grace"),
		}
		if _, err := s.Status(time.Now()); err != nil && t.has("cron") {
			t.fail("cron", "%v", err)
		}
		schedules = append(schedules, s)
	})
	return schedules
}

// readWebhooks also returns the address on which they are served, which is empty if there are none.
func readWebhooks(root *table) (hooks []runtime.Webhook, listen string) {
	root.each("webhooks", func(name string, t *table) {
		before := t.failures
		w := runtime.Webhook{
			Name: name, Channel: t.channel("channel"), Token: t.secret("token"), GitHubSecret: t.secret("github_secret"),
			Template: strings.ReplaceAll(t.text("template"), "\r\n", "\n"), Post: t.flag("post", false),
		}
		if w.Token == "" && w.GitHubSecret == "" && t.failures == before {
			t.fail("token", "a webhook needs a token or a github_secret, or anyone could send to it")
		}
		hooks = append(hooks, w)
	})
	if listen = root.address("webhook_listen", "7422"); hooks == nil {
		return nil, ""
	}
	return hooks, listen
}
