package main

import (
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ganglion-rt/ganglion/runtime/record"
)

const largestPage = 1000

// pageFlags adds the flags that choose a page of a list.
func pageFlags(cmd *cobra.Command, page *record.Page) *cobra.Command {
	cmd.Flags().IntVarP(&page.Limit, "limit", "n", 100, "show the newest `N`; 0 shows all")
	cmd.Flags().Int64Var(&page.Before, "before", 0, "show only what has a number below `ID`")
	return cmd
}

// gather calls step until it has the items that want asks for. A step returns items with the newest first, and the
// Before of the next step, or 0 at the end. If there are older items, next is the --before that lists them.
func gather[T any](want record.Page, id func(T) int64, step func(record.Page) ([]T, int64, error)) (items []T, next int64, err error) {
	if want.Limit < 0 || want.Before < 0 {
		return nil, 0, errors.New("--limit and --before cannot be negative")
	}
	items = []T{}
	for page := (record.Page{Before: want.Before, Limit: largestPage}); ; {
		if want.Limit > 0 {
			page.Limit = min(want.Limit-len(items), largestPage-1) + 1 // one more shows that there are more
		}
		found, before, err := step(page)
		if items = append(items, found...); want.Limit > 0 && len(items) > want.Limit {
			return items[:want.Limit], id(items[want.Limit-1]), nil
		} else if err != nil || before == 0 {
			return items, 0, err
		}
		page.Before = before
	}
}

// gatherNewestFirst is gather for a list that ends with an empty page.
func gatherNewestFirst[T any](want record.Page, id func(T) int64, read func(record.Page) ([]T, error)) ([]T, int64, error) {
	return gather(want, id, func(page record.Page) ([]T, int64, error) {
		items, err := read(page)
		if len(items) == 0 {
			return nil, 0, err
		}
		return items, id(items[len(items)-1]), err
	})
}

// gatherOldestFirst is gatherNewestFirst for a list whose pages, and whose result, are in the order of time.
func gatherOldestFirst[T any](want record.Page, id func(T) int64, read func(record.Page) ([]T, error)) ([]T, int64, error) {
	items, next, err := gatherNewestFirst(want, id, func(page record.Page) ([]T, error) {
		items, err := read(page)
		slices.Reverse(items)
		return items, err
	})
	slices.Reverse(items)
	return items, next, err
}
