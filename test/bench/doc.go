// Package bench measures the runtime, each figure beside its reference in the same run, with every limit and fsync on.
// It also holds the soak test. docs/performance.md has the figures and how to read them.
package bench
