package store

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/ganglion-rt/ganglion/mcpl/content"
	"github.com/ganglion-rt/ganglion/runtime/internal/sqldb"
	"github.com/ganglion-rt/ganglion/runtime/model"
)

// A holder is a table whose rows refer to files.
type holder string

const (
	inJournal  holder = "journal"
	inVersions holder = "versions"
	inHistory  holder = "history"
)

// files are the pictures and other bytes that have been taken out of one row, by their digests.
type files map[[sha256.Size]byte][]byte

// takeFrom returns blocks as a row holds them: with digests in place of their bytes.
func (f *files) takeFrom(blocks []content.Block) []content.Block {
	if !slices.ContainsFunc(blocks, func(b content.Block) bool { return len(b.Data) > 0 }) {
		return blocks
	}
	if *f == nil {
		*f = files{}
	}
	blocks = slices.Clone(blocks)
	for i, b := range blocks {
		if len(b.Data) > 0 {
			digest := sha256.Sum256(b.Data)
			(*f)[digest], blocks[i].Data = b.Data, digest[:]
		}
	}
	return blocks
}

func (f *files) takeFromMessage(m model.Message) model.Message {
	m.Content, m.Results = f.takeFrom(m.Content), slices.Clone(m.Results)
	for i := range m.Results {
		m.Results[i].Content = f.takeFrom(m.Results[i].Content)
	}
	return m
}

// keepFiles stores the files of a row, unless the store has them.
func (t *tx) keepFiles(by holder, id int64, f files) {
	for digest, data := range f {
		if t.Number(`SELECT 1 FROM files WHERE digest = ?`, digest[:]) == 0 {
			t.Exec(`INSERT INTO files (digest, data) VALUES (?, ?)`, digest[:], data)
			t.fileBytes += len(data)
		}
		t.Exec(`INSERT INTO file_uses (holder, id, digest) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`, string(by), id, digest[:])
	}
}

// releaseFiles lets go of the files of the rows whose ids a query gives, and deletes those that nothing else uses.
func releaseFiles(c *sqldb.Conn, by holder, ids string, args ...any) {
	for _, digest := range column[[]byte](c, `DELETE FROM file_uses WHERE holder = '`+string(by)+`' AND id IN (`+ids+`) RETURNING digest`, args...) {
		c.Exec(`DELETE FROM files WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM file_uses WHERE digest = ?1)`, digest)
	}
}

// loadFiles puts the bytes back into the blocks of a row, and returns how many those are.
func loadFiles(c *sqldb.Conn, blocks []content.Block) (size int) {
	for i := range blocks {
		if b := &blocks[i]; len(b.Data) > 0 {
			if !c.Row(`SELECT data FROM files WHERE digest = ?`, b.Data)(&b.Data) {
				c.Fail(fmt.Errorf("%w: a file is missing", sqldb.ErrDamaged))
			}
			size += len(b.Data)
		}
	}
	return size
}
