// Package diff lists what a reload did.
package diff

import "slices"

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
