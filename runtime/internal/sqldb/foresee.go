package sqldb

import "slices"

// A foreseen query has been sent to an engine before it is needed.
type foreseen struct {
	query  string
	args   []any
	result Result
}

// Foresee lets queries that do not depend on one another share a trip. On an engine it rehearses look, whose queries
// are sent and seem to find no rows. When they are made again, their results are there. It is for reads, with
// arguments that can be compared.
func (c *Conn) Foresee(look func()) {
	if c.remote != nil && !c.rehearsing {
		c.rehearsing = true
		look()
		c.rehearsing = false
	}
}

// send is for an engine. It returns nil after an error, and in a rehearsal.
func (c *Conn) send(query string, args []any, firstPage int) Result {
	if c.Flush(); c.err != nil {
		return nil
	}
	if c.rehearsing {
		c.foreseen = append(c.foreseen, foreseen{query, args, c.remote.Send(query, args, firstPage)})
		return nil
	}
	if at := slices.IndexFunc(c.foreseen, func(f foreseen) bool { return f.query == query && slices.Equal(f.args, args) }); at >= 0 {
		result := c.foreseen[at].result
		c.foreseen = slices.Delete(c.foreseen, at, at+1)
		return result
	}
	return c.remote.Send(query, args, firstPage)
}
