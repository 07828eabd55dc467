package mcpl

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

const typicalMessage = `{"channelId":"general","messageId":"1290384756102938475","threadId":"t_42",` +
	`"author":{"id":"u_777","name":"User1"},"timestamp":"2026-03-05T10:30:00Z","tags":["chat:ambient","chat:from-human"],` +
	`"content":[{"type":"text","text":"Has anyone looked at why the nightly build takes twice as long since Tuesday?"}],` +
	`"metadata":{"guildId":"1029384756","isMention":false,"isBot":false}}`

// BenchmarkEdge measures one message's way from a child's pipe to Admit, with its acknowledgement's way back.
func BenchmarkEdge(b *testing.B) {
	for _, c := range []struct {
		name           string
		batch, waiting int
	}{{"one at a time", 1, 1}, {"pipelined", 1, 256}, {"batches of 64", 64, 4}} {
		b.Run(c.name, func(b *testing.B) {
			admitted := 0
			r := NewRegistry(Handler{Admit: func(_ context.Context, _ string, events []Event) ([]Receipt, error) {
				admitted += len(events)
				return make([]Receipt, len(events)), nil
			}}, Options{})
			must(b, r.Connect(b.Context(), child("burst")))
			b.ReportAllocs()
			b.SetBytes(int64(len(typicalMessage)))
			b.ResetTimer()
			requests := (b.N + c.batch - 1) / c.batch
			input := fmt.Appendf(nil, `{"requests":%d,"batch":%d,"waiting":%d}`, requests, c.batch, c.waiting)
			_, err := r.CallTool(b.Context(), "child", ToolCall{Name: "burst", Input: input})
			b.StopTimer()
			must(b, err)
			must(b, r.Close(b.Context()))
			if admitted != requests*c.batch {
				b.Fatalf("%d of %d messages were admitted", admitted, requests*c.batch)
			}
		})
	}
}

// burst sends requests, with no more than a number of them unanswered.
func burst(answers *bufio.Reader, args gjson.Result) {
	out := bufio.NewWriterSize(os.Stdout, 64<<10)
	fmt.Fprintln(out, notification("channels/register", channelList("general")))
	frame := `{"jsonrpc":"2.0","id":1,"method":"channels/incoming","params":` +
		incoming(slices.Repeat([]string{typicalMessage}, int(args.Get("batch").Int()))...) + "}\n"
	total, window := args.Get("requests").Int(), args.Get("waiting").Int()
	for sent, answered := int64(0), int64(0); answered < total; {
		for ; sent < total && sent-answered < window; sent++ {
			_, _ = out.WriteString(frame)
		}
		if answers.Buffered() == 0 {
			_ = out.Flush()
		}
		line, err := answers.ReadSlice('\n')
		if err != nil || !bytes.Contains(line, []byte(`"accepted":true`)) {
			panic(fmt.Sprint(strings.TrimSpace(string(line)), err))
		}
		answered++
	}
}
