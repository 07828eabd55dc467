package pump

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestItemsRunWhenDueWithinTheLimitAndAgainAfterAFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		var mu sync.Mutex
		items := []Item{{1, start.UnixMilli()}, {2, start.UnixMilli() + 1}, {3, start.UnixMilli() + 90_000}}
		var runs []string
		p := New(Job{
			Due: func(_ context.Context, limit int) ([]Item, error) {
				mu.Lock()
				defer mu.Unlock()
				return slices.SortedFunc(slices.Values(items), func(a, b Item) int { return cmp.Compare(a.AtMS, b.AtMS) })[:min(limit, len(items))], nil
			},
			Work: func(_ context.Context, id int64) error {
				runs = append(runs, fmt.Sprint(id, " at ", time.Since(start)))
				if len(runs) == 1 {
					return errors.New("once")
				}
				time.Sleep(10 * time.Second)
				mu.Lock()
				defer mu.Unlock()
				items = slices.DeleteFunc(items, func(item Item) bool { return item.ID == id })
				return nil
			},
			Workers: func() int { return 1 }, Failed: func(error) {},
		})
		p.Kick()
		time.Sleep(5 * time.Second)
		p.SetPaused(false)
		time.Sleep(time.Hour)
		p.Close()
		if got := fmt.Sprint(runs); got != "[1 at 5s 1 at 6s 2 at 16s 3 at 1m30s]" {
			t.Fatal(got)
		}
	})
}
