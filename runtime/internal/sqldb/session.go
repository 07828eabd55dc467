package sqldb

// A Session gathers statements, and sends them in order when one of their results is needed. After an error it runs
// nothing until Rollback, and each result has that error, whichever statement caused it. It is for one goroutine.
type Session interface {
	Begin()
	// Migrate creates or upgrades the tables, in a transaction.
	Migrate() error
	// Send asks for a statement's first rows. With a page of 1 no more can be read, and with 0 all come at once.
	Send(query string, args []any, firstPage int) Result
	// Insert returns the id of the row that a statement adds.
	Insert(query string, args []any) (int64, error)
	Commit() error
	Rollback()
	Close()
}

// A Result is the answer to a statement.
type Result interface {
	// Next returns nil after the last row. A value is nil, a bool, an int64, a float64, a string or bytes.
	Next() ([]any, error)
	Changed() (int64, error)
	Close()
}
