// Package harness runs the built CLI as its users do. A [Host] is a folder with a configuration, a [Model] on loopback
// and a [Server] that the CLI starts as a child process. Everything ends with the test.
//
//	h := harness.New(t)
//	h.Set("policy.config.idle_ttl", "1s")
//	h.Start()
//	h.Chat.Say("dm1", "hello")
//	h.Chat.Reply("dm1", "re: hello")
package harness

import (
	"bytes"
	"sync"
	"testing"
	"time"
)

// Patience bounds every wait. It is long, since the machine may be busy.
const Patience = 60 * time.Second

// Await fails the test unless done comes to hold. It polls, since what it waits for is in another process.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited %s for %s", Patience, what)
		}
	}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An Object is JSON, or a table of TOML, in the making.
type Object = map[string]any

// An Output gathers what a process prints, and can be read meanwhile.
type Output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
