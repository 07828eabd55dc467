package interop

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/ganglion-rt/ganglion/test/internal/harness"
)

func TestTheCollectorsReceiverTakesAMessagesTrace(t *testing.T) {
	program := os.Getenv("GANGLION_COLLECTOR")
	if program == "" {
		t.Skip(`this test is run by "make test-otlp"`)
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	address := free.Addr().String()
	harness.Must(t, free.Close())
	collector := harness.Spawn(t, exec.Command(program, address))
	harness.Await(t, "the receiver", func() bool { return strings.Contains(collector.Stderr.String(), "listening") })

	h := harness.New(t)
	h.Set("tracing.endpoint", "http://"+address)
	h.Start()
	h.Chat.Say("dm1", "PRIVATE")
	h.Chat.Reply("dm1", "PRIVATE")
	h.Stop()
	harness.Await(t, "the last span", func() bool { return strings.Contains(collector.Stdout.String(), "deliver chat") })

	printed := collector.Stdout.String()
	spans := gjson.Get(printed, "..#.resourceSpans.0.scopeSpans.0.spans|@flatten")
	for child, parent := range map[string]string{
		"route": "receive chat", "invoke_agent assistant": "receive chat", "chat scripted": "invoke_agent assistant", "deliver chat": "receive chat",
	} {
		id := spans.Get(`#(name=="` + child + `").parentSpanId`).Str
		if got := spans.Get(`#(spanId=="` + id + `").name`).Str; got != parent {
			t.Errorf("the parent of %s is %q in:\n%s", child, got, printed)
		}
	}
	if strings.Contains(printed, "PRIVATE") || !strings.Contains(printed, `"key":"gen_ai.request.max_tokens","value":{"intValue"`) {
		t.Errorf("the attributes are wrong in:\n%s", printed)
	}
}
