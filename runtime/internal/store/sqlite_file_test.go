package store_test

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ganglion-rt/ganglion/runtime/internal/store"
)

const fileName = "ganglion.db"

// openSQL opens a store's file behind its back.
func openSQL(dir string) *sql.DB { return got(sql.Open("sqlite", filepath.Join(dir, fileName))) }

func execSQL(t *testing.T, dir, statements string) {
	t.Helper()
	db := openSQL(dir)
	defer db.Close()
	_, err := db.Exec(statements)
	must(t, err)
}

func TestReleasedMigrationsNeverChange(t *testing.T) {
	t.Parallel()
	format1 := string(got(os.ReadFile("migrations/001.sql")))
	shows(t, fmt.Sprintf("%x", sha256.Sum256([]byte(strings.ReplaceAll(format1, "\r", "")))), "3a851d428a0c601a9f04e83c24dca8d411c65dbf21f06ff36bbb2f534f6cd3fd")
}

func TestStoreThatCannotBeOpenedIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	alter := func(statements string) func(string) {
		return func(dir string) {
			must(t, start(t, inDir(dir)).Close())
			execSQL(t, dir, statements)
		}
	}
	for want, prepare := range map[string]func(dir string){
		"from a newer release": alter(`PRAGMA user_version = 99`),
		"not a Ganglion store": alter(`PRAGMA application_id = 7`),
		"it is damaged": func(dir string) {
			must(t, os.WriteFile(filepath.Join(dir, fileName), bytes.Repeat([]byte("junk"), 5000), 0o600))
		},
		"restore a backup": func(dir string) {
			alter(`SELECT 1`)(dir)
			must(t, os.Truncate(filepath.Join(dir, fileName), 10_000))
		},
	} {
		dir := t.TempDir()
		prepare(dir)
		before, _ := os.ReadFile(filepath.Join(dir, fileName))
		_, writerErr := store.Open(ctx, dir, nil)
		_, readerErr := store.OpenReader(dir)
		for _, err := range []error{writerErr, readerErr} {
			if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), fileName) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		if after, _ := os.ReadFile(filepath.Join(dir, fileName)); !bytes.Equal(before, after) {
			t.Errorf("%s: the file changed", want)
		}
	}
}

func TestReadingAStoppedStoreLeavesItsFolderAsItWas(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	r := start(t, inDir(dir))
	r.route(event("a", "hello"))
	must(t, r.Close())
	folder := func() (all string) {
		files, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, file := range files {
			data, _ := os.ReadFile(file)
			all += fmt.Sprintf("%s %x\n", file, sha256.Sum256(data))
		}
		return all
	}
	before := folder()
	reader, err := store.OpenReader(dir)
	must(t, err)
	_, err = reader.Explain(ctx, "hello")
	must(t, err)
	must(t, reader.Backup(ctx, filepath.Join(t.TempDir(), "copy")))
	must(t, reader.Close())
	shows(t, folder(), before)
}
