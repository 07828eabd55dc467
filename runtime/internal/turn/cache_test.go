package turn

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/conversation"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

func weighing(bytes int) *resting {
	return &resting{history: conversation.History{{Size: conversation.Size{Tokens: bytes / bytesPerToken}}}}
}

func TestCacheKeepsTheLatestHistoriesWithinItsBytes(t *testing.T) {
	var c cache
	defer c.clear()
	for id := range int64(3) {
		c.put(id, weighing(maxCacheBytes*2/5))
	}
	c.put(3, weighing(maxCacheBytes+1))
	for id, want := range []bool{false, true, true, false} {
		if kept := c.take(int64(id)) != nil; kept != want {
			t.Errorf("history %d is kept: %v", id, kept)
		}
	}
	if c.bytes != 0 {
		t.Errorf("an empty cache counts %d bytes", c.bytes)
	}
}

func TestCacheLetsGoOfAnIdleConversation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c cache
		c.put(1, weighing(100))
		c.put(2, weighing(100))
		time.Sleep(cacheLife - time.Second)
		c.put(2, c.take(2))
		time.Sleep(2 * time.Second)
		if c.take(1) != nil || c.take(2) == nil {
			t.Fatal("the idle one stayed, or the busy one went")
		}
	})
}

func TestCacheCountsTextThatNoRequestHasShown(t *testing.T) {
	long := model.Message{Role: model.User, Content: []content.Block{content.Text(strings.Repeat("x", 1<<20))}}
	for name, e := range map[string]conversation.Entry{
		"not yet measured, as a turn's answer": {Message: long},
		"withheld":                             {Message: long, Withheld: conversation.WithheldAll},
	} {
		if size := (&resting{history: conversation.History{e}}).size(); size < 1<<20 {
			t.Errorf("%s: a MiB counts as %d bytes", name, size)
		}
	}
}
