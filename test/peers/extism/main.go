//go:build wasip1

// The starter policy as an Extism plug-in. It uses Ganglion's codec, so that only the two runtimes differ.
package main

import (
	"encoding/binary"
	"slices"

	"github.com/ganglion-rt/ganglion/wasmabi"
)

//go:wasmimport extism:host/env input_length
func inputLength() uint64

//go:wasmimport extism:host/env input_load_u64
func inputWord(offset uint64) uint64

//go:wasmimport extism:host/env input_load_u8
func inputByte(offset uint64) uint32

//go:wasmimport extism:host/env alloc
func alloc(size uint64) uint64

//go:wasmimport extism:host/env store_u64
func storeWord(offset, word uint64)

//go:wasmimport extism:host/env store_u8
func storeByte(offset uint64, b uint32)

//go:wasmimport extism:host/env output_set
func setOutput(offset, size uint64)

var (
	buffer  []byte
	request wasmabi.Request
)

//go:wasmexport route
func route() int32 {
	buffer = buffer[:0]
	size := inputLength()
	for uint64(len(buffer))+8 <= size {
		buffer = binary.LittleEndian.AppendUint64(buffer, inputWord(uint64(len(buffer))))
	}
	for uint64(len(buffer)) < size {
		buffer = append(buffer, byte(inputByte(uint64(len(buffer)))))
	}
	if request.Unmarshal(buffer) != nil {
		return 1
	}
	d := decide(request.Route)
	buffer = d.AppendTo(buffer[:0])
	start, rest := alloc(uint64(len(buffer))), buffer
	at := start
	for ; len(rest) >= 8; at, rest = at+8, rest[8:] {
		storeWord(at, binary.LittleEndian.Uint64(rest))
	}
	for i, b := range rest {
		storeByte(at+uint64(i), uint32(b))
	}
	setOutput(start, uint64(len(buffer)))
	return 0
}

func decide(r *wasmabi.Route) wasmabi.Decision {
	wake := wasmabi.Action{Kind: wasmabi.ActionDeliver, Wake: true}
	switch {
	case slices.Contains(r.Message.Tags, "chat:from-self"):
		return wasmabi.Decision{Reason: "the agent's own message"}
	case r.Channel.Kind == wasmabi.KindNone:
		spawn := wasmabi.Action{Kind: wasmabi.ActionSpawn, Scope: wasmabi.ScopeTrunk}
		return wasmabi.Decision{Reason: "an event of no channel", Actions: []wasmabi.Action{spawn, wake}}
	case r.Message.Module != "" || slices.Contains(r.Message.Tags, "chat:addressed"):
		return wasmabi.Decision{Reason: "addressed", Actions: []wasmabi.Action{{Kind: wasmabi.ActionSpawn}, wake}}
	case slices.ContainsFunc(r.Bindings, func(b wasmabi.Binding) bool { return b.Key == "" }):
		return wasmabi.Decision{Reason: "kept as context", Actions: []wasmabi.Action{{Kind: wasmabi.ActionDeliver}}}
	}
	return wasmabi.Decision{Reason: "not addressed"}
}

func main() {}
