// Package pgtest gives tests a real PostgreSQL: one of their own, which they may crash, or the one that
// `make test-postgres` shares among them.
package pgtest

import (
	"os"
	"testing"
)

// Variable names the environment variable that holds the shared server's URL.
const Variable = "GANGLION_TEST_POSTGRES"

// URL returns the shared server's URL, or skips the test if there is none.
func URL(tb testing.TB) string {
	tb.Helper()
	url := os.Getenv(Variable)
	if url == "" {
		tb.Skip("needs PostgreSQL: run make test-postgres")
	}
	return url
}

// A Server is a PostgreSQL that belongs to one test.
type Server struct {
	URL string // of a superuser, who needs no password

	tb      testing.TB
	cluster *Cluster
}

// Start runs a server until the test ends. Settings, such as "fsync=off", override PostgreSQL's defaults.
func Start(tb testing.TB, settings ...string) *Server {
	tb.Helper()
	cluster, err := Launch(settings...)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() {
		if err := cluster.Remove(); err != nil {
			tb.Error(err)
		}
	})
	return &Server{URL: cluster.URL(), tb: tb, cluster: cluster}
}

// Crash ends the server without a checkpoint, so that its next start recovers from the log.
func (s *Server) Crash() {
	s.tb.Helper()
	if err := s.cluster.stop(); err != nil {
		s.tb.Error(err)
	}
}

// Restart crashes the server if it is running, starts it on the same port, and returns once it takes connections.
func (s *Server) Restart() {
	s.tb.Helper()
	s.Crash()
	if err := s.cluster.start(); err != nil {
		s.tb.Error(err)
	}
}
