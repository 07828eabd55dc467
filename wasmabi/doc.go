// Package wasmabi holds the messages that cross between the host and a guest, and their codec. The file abi.proto
// beside it is the contract.
package wasmabi
