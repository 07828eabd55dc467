// Package peers measures a policy's decision beside the same decision in the Extism SDK, OPA and cel-go, and package turn
// measures whole turns beside eino. They are a module of their own, so that those dependencies stay out of Ganglion's.
//
// The policy is the one that "ganglion guest new" writes. Each contender is given the same event as Go values, and the
// time includes putting that into its own form and reading its answer, which is checked.
package peers
