package mcpl

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
)

// roleVariable makes the test binary a server.
const roleVariable = "MCPL_TEST_ROLE"

func TestMain(m *testing.M) {
	if role, ok := os.LookupEnv(roleVariable); ok {
		play(role)
		syscall.Exit(0) // without what the race detector and coverage do at exit
	}
	goleak.VerifyTestMain(m)
}

// child returns the settings of a server that is a real process.
func child(role string) Server {
	self, _ := os.Executable()
	return Server{ID: "child", Command: self, Env: map[string]string{roleVariable: role}}
}

func play(role string) {
	switch role {
	case "sdk":
		serveSDKOnStdio()
		return
	case "host":
		hostAChild()
		return
	}
	lines := bufio.NewReaderSize(os.Stdin, 64<<10)
	for {
		line, err := lines.ReadString('\n')
		if err != nil {
			return
		}
		frame := gjson.Parse(line)
		if role == "burst" && frame.Get("method").Str == "tools/call" {
			burst(lines, frame.Get("params.arguments"))
		}
		if frame.Get("method").Exists() && frame.Get("id").Exists() {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\r\n", frame.Get("id").Raw, childAnswer(frame))
		}
	}
}

func childAnswer(frame gjson.Result) string {
	switch frame.Get("method").Str {
	case "initialize":
		return `{"capabilities":{"tools":{},"experimental":{"mcpl":` + strings.Join(strings.Fields(chatManifest), "") + `}}}`
	case "tools/call":
		return fmt.Sprintf(`{"content":[{"type":"text","text":%q}]}`, childTool(frame.Get("params.name").Str, int(frame.Get("params.arguments.n").Int())))
	default:
		return `{"accepted":true}`
	}
}

func childTool(name string, n int) string {
	switch name {
	case "environment":
		return strings.Join(os.Environ(), " ")
	case "complain":
		for i := range n {
			fmt.Fprintln(os.Stderr, strings.Repeat("x", 50_000))
			fmt.Fprintln(os.Stderr, "complaint", i, os.Getenv("TOKEN"))
		}
	case "frame": // a line of exactly n bytes
		frame := notification("ping", "{}")
		fmt.Println(frame[:len(frame)-1] + strings.Repeat(" ", n-len(frame)) + "}")
	case "last words":
		for i := range n {
			fmt.Println(notification("push/event", push(fmt.Sprint(i))))
		}
		syscall.Exit(0)
	case "hang":
		time.Sleep(time.Minute)
	}
	return "done"
}
