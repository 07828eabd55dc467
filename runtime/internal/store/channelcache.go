package store

import "time"

const (
	maxCachedChannelBytes = 2 << 20
	cachedChannelOverhead = 256
	// channelsKeptFor is how long the writer keeps its channels in memory after its last commit.
	channelsKeptFor = 2 * time.Minute
)

// A channelCache spares the writer a lookup for each event. It may be emptied at any time, and its zero value is empty.
type channelCache struct {
	rows    map[channelKey]channelRow
	retired map[channelKey][]int64 // the rows that a channel had before
	bytes   int
}

func (c *channelCache) keep(row channelRow) {
	key := channelKey{row.Server, row.ID}
	if old, found := c.rows[key]; !found || old != row {
		c.makeRoom(key, len(row.Label)+len(row.Platform)+len(row.rawID)+len(row.peer))
		c.rows[key] = row
	}
}

func (c *channelCache) keepRetired(key channelKey, rows []int64) {
	c.makeRoom(key, 8*len(rows))
	c.retired[key] = rows
}

// makeRoom counts an entry in, and first empties a cache that is full.
func (c *channelCache) makeRoom(key channelKey, valueBytes int) {
	if c.rows == nil || c.bytes > maxCachedChannelBytes {
		*c = channelCache{rows: map[channelKey]channelRow{}, retired: map[channelKey][]int64{}}
	}
	c.bytes += cachedChannelOverhead + len(key.server) + len(key.name) + valueBytes
}
