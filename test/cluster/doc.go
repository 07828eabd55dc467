// Package cluster tests and measures nodes that are real processes, on a PostgreSQL that the tests start and crash.
package cluster
