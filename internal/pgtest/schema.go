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

// Schema creates an empty schema, which stays until the server is removed, and returns its name.
func Schema(tb testing.TB, url string) string {
	tb.Helper()
	name, conn := Name(), Connect(tb, url)
	defer conn.Close(context.Background())
	if _, err := conn.Exec(context.Background(), `CREATE SCHEMA `+name); err != nil {
		tb.Fatal(err)
	}
	return name
}
