package store

// WaitingInserts returns the statements of [conn.insertLater] that an engine is given.
func WaitingInserts() (all []string) {
	for _, t := range []*table{journalTable, decisionsTable, deliveriesTable, originsTable} {
		all = append(all, t.one, t.many)
	}
	return all
}
