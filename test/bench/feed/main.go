// Feed is an MCPL server for the benchmarks. Its one tool sends messages, a batch at a time, and answers when the last
// is acknowledged. It does as little as it can, so that the host is what is measured.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	channels = 200
	manifest = `{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"experimental":{"mcpl":{"version":"0.5",` +
		`"channels":{"register":true,"incoming":true,"publish":true},"featureSets":{"chat":{"description":"Chat",` +
		`"uses":["channels.register","channels.incoming","channels.publish","tools"]}}}}}}`
)

type feed struct {
	out    *bufio.Writer
	serial int64

	call    string // the id of the tool call in progress
	job     gjson.Result
	batches int64
}

func main() {
	f := feed{out: bufio.NewWriterSize(os.Stdout, 1<<16), serial: 100_000_000_000}
	lines := bufio.NewScanner(os.Stdin)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		f.take(lines.Text())
		if err := f.out.Flush(); err != nil {
			return
		}
	}
}

func (f *feed) take(line string) {
	id := gjson.Get(line, "id")
	if id.Str == "batch" {
		if int64(strings.Count(line, `"accepted":true`)) != f.job.Get("size").Int() {
			log.Fatalf("refused: %.300s", line)
		}
		f.next()
		return
	}
	switch gjson.Get(line, "method").Str {
	case "initialize":
		f.answer(id.Raw, manifest)
	case "featureSets/update":
		f.answer(id.Raw, `{"accepted":true}`)
		f.register()
	case "tools/list":
		f.answer(id.Raw, `{"tools":[{"name":"send"}]}`)
	case "channels/publish":
		f.answer(id.Raw, `{"delivered":true}`)
	case "tools/call":
		f.call, f.job = id.Raw, gjson.Get(line, "params.arguments")
		f.batches = f.job.Get("batches").Int()
		f.next()
	}
}

func (f *feed) answer(id, result string) {
	fmt.Fprintf(f.out, `{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", id, result)
}

func (f *feed) register() {
	list := make([]string, channels)
	for n := range list {
		list[n] = fmt.Sprintf(`{"id":"c%d","type":"bench","label":"c%[1]d","direction":"bidirectional"}`, n)
	}
	fmt.Fprintf(f.out, `{"jsonrpc":"2.0","method":"channels/register","params":{"channels":[%s]}}`+"\n", strings.Join(list, ","))
}

// next sends a batch. Each text begins with the time of its sending, in Unix nanoseconds.
func (f *feed) next() {
	if f.batches--; f.batches < 0 {
		f.answer(f.call, `{"content":[]}`)
		return
	}
	const hole = 999_999_999_999 // stands for the id, and then for the time
	sample := fmt.Sprintf(f.job.Get("template").Str, f.job.Get("channel").Int(), hole, hole, f.job.Get("tag").Str)
	parts, now := strings.Split(sample, strconv.Itoa(hole)), strconv.FormatInt(time.Now().UnixNano(), 10)
	frame := append(f.out.AvailableBuffer(), `{"jsonrpc":"2.0","id":"batch","method":"channels/incoming","params":{"messages":[`...)
	for n := range f.job.Get("size").Int() {
		if f.serial++; n > 0 {
			frame = append(frame, ',')
		}
		frame = strconv.AppendInt(append(frame, parts[0]...), f.serial, 10)
		frame = append(append(append(frame, parts[1]...), now...), parts[2]...)
	}
	_, _ = f.out.Write(append(frame, "]}}\n"...)) // the flush reports a failure
}
