package pgtest

import (
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

// Config parses a server's URL.
func Config(tb testing.TB, url string) *pgx.ConnConfig {
	tb.Helper()
	config, err := pgx.ParseConfig(url)
	if err != nil {
		tb.Fatal(err)
	}
	return config
}

// Connect returns a connection that lasts until the test ends.
func Connect(tb testing.TB, url string) *pgx.Conn {
	tb.Helper()
	conn, err := pgx.Connect(context.Background(), url)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Name returns one for a schema or a shard that no other test has.
func Name() string { return "t" + strings.ToLower(rand.Text()[:16]) }

// Schema creates an empty schema, which goes with the test, and returns its name.
func Schema(tb testing.TB, url string) string {
	tb.Helper()
	name, conn := Name(), Connect(tb, url)
	defer conn.Close(context.Background())
	if _, err := conn.Exec(context.Background(), `CREATE SCHEMA `+name); err != nil {
		tb.Fatal(err)
	}
	DropLater(tb, url, name)
	return name
}

// DropLater drops a schema when the test ends. Hundreds of them would take gigabytes, and minutes to remove.
func DropLater(tb testing.TB, url, schema string) {
	tb.Cleanup(func() {
		if conn, err := pgx.Connect(context.Background(), url); err == nil {
			_, _ = conn.Exec(context.Background(), `SET lock_timeout = '2s'; DROP SCHEMA IF EXISTS `+schema+` CASCADE`) // or it goes with the server
			_ = conn.Close(context.Background())
		}
	})
}
