package store_test

import (
	"fmt"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
	"github.com/ganglion-rt/ganglion/runtime/record"
)

func TestSearchReadsAStoreOfTheReleaseAsItDoesAfterTheMigration(t *testing.T) {
	t.Parallel()
	dir := released(t)
	reader := got(store.OpenReader(dir))
	defer reader.Close()
	look := func() string {
		counts := map[record.Outcome]int{}
		for _, m := range got(reader.Messages(ctx, record.MessageFilter{Page: record.Page{Limit: 1000}})).Messages {
			counts[m.Outcome]++
		}
		if len(counts) < 4 {
			t.Errorf("the outcomes are only %v", counts)
		}
		for outcome, n := range counts {
			shows(t, len(got(reader.Messages(ctx, record.MessageFilter{Outcome: outcome, Page: record.Page{Limit: 1000}})).Messages), fmt.Sprint(n))
		}
		var sizes []int
		for _, c := range got(reader.SearchConversations(ctx, record.ConversationSearch{Text: "/", Stopped: true})) {
			transcript := got(reader.Transcript(ctx, c.ID, record.Page{}))
			sizes = append(sizes, len(transcript.Entries), len(transcript.Unread))
		}
		return fmt.Sprint(counts, sizes, len(got(reader.OpenTurns(ctx))))
	}
	before := look()
	migrated(t, dir)
	shows(t, look(), before)
}
