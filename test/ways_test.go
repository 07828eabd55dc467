package test

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestSlowSendersCannotKeepAWebhookOut(t *testing.T) {
	h := newHost(t)
	h.Set("webhook_listen", "127.0.0.1:0")
	h.Set("webhooks.alerts", object{"channel": "chat/general", "token": "the-token", "github_secret": "the-secret"})
	h.Set("schedules.tick", object{"cron": "0 9 * * *", "timezone": "Asia/Tokyo", "text": "x", "channel": "chat/genral"})
	h.Start()
	url := h.URL("webhooks")
	for range 600 {
		slow, err := net.Dial("tcp", strings.TrimSuffix(strings.TrimPrefix(url, "http://"), "/"))
		harness.Must(t, err)
		defer slow.Close()
		_, _ = slow.Write([]byte("POST /alerts HTTP/1.1\r\nHost: x\r\nX-Hub-Signature-256: x\r\nContent-Length: 1000\r\n\r\nslow"))
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, strings.TrimSuffix(url, "/")+"/alerts", strings.NewReader("the disk is full"))
	harness.Must(t, err)
	request.Header.Set("Authorization", "Bearer the-token")
	answer, err := http.DefaultClient.Do(request)
	harness.Must(t, err)
	defer answer.Body.Close()
	equal(t, answer.StatusCode, http.StatusAccepted)
	h.Chat.Reply("general", "the disk is full")

	holds(t, h.JSON("check").Get("warnings").Raw, "schedules.tick.channel", "chat/general")
	holds(t, h.Do("status"), "schedule tick", "chat/general")
	holds(t, h.Do("schedules"), "tick", "09:00:00 +09:00")
	h.Stop()
	holds(t, h.Do("schedules"), "tick", "09:00:00 +09:00")
}
