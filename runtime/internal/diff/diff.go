// Package diff lists what a reload did.
package diff

import (
	"maps"
	"slices"
)

// A Diff sorts names by what became of them.
type Diff struct{ Kept, Changed, Added, Removed []string }

// Merge adds the names of another, each behind a prefix, and sorts the lists.
func (d *Diff) Merge(prefix string, other Diff) {
	merge := func(into *[]string, names []string) {
		for _, name := range names {
			*into = append(*into, prefix+name)
		}
		slices.Sort(*into)
	}
	merge(&d.Kept, other.Kept)
	merge(&d.Changed, other.Changed)
	merge(&d.Added, other.Added)
	merge(&d.Removed, other.Removed)
}

// Note adds a name to those that are kept, or to those that have changed.
func (d *Diff) Note(name string, same bool) {
	if same {
		d.Kept = append(d.Kept, name)
	} else {
		d.Changed = append(d.Changed, name)
	}
}

// Lists compares two lists whose items are known by their names.
func Lists[T any](old, next []T, name func(T) string, same func(old, next T) bool) (d Diff) {
	before := map[string]T{}
	for _, item := range old {
		before[name(item)] = item
	}
	for _, item := range next {
		if was, existed := before[name(item)]; existed {
			d.Note(name(item), same(was, item))
		} else {
			d.Added = append(d.Added, name(item))
		}
		delete(before, name(item))
	}
	d.Removed = slices.Sorted(maps.Keys(before))
	return d
}
