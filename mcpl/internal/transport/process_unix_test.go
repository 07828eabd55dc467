//go:build unix

package transport

import (
	"strings"
	"testing"
	"time"
)

func TestWhatAChildLeftInItsPipeIsReadHoweverLate(t *testing.T) {
	t.Parallel()
	p, err := Start(Command{Path: "/bin/sh", Args: []string{"-c", "echo last words"}})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	<-p.finished
	_ = p.stdout.SetReadDeadline(time.Now()) // as if the time for last words had passed
	if line, err := p.Read(); string(line) != "last words" {
		t.Errorf("got %q, %v", line, err)
	}
	if _, err := p.Read(); err == nil || !strings.Contains(err.Error(), "exit status 0") {
		t.Errorf("got %v", err)
	}
}
