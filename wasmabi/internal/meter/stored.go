package meter

import (
	"bytes"
	"embed"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
)

//go:embed binary.go bulk.go code.go cost.go data.go jumps.go live.go load.go meter.go opcodes.go resume.go sections.go stored.go
var source embed.FS

// Edition identifies the rewriting, for the key of a stored [Module]. It is this package's source, since a version
// number that someone forgot to raise would keep a mended flaw alive in the cache.
func Edition() []byte {
	var all []byte
	files, _ := source.ReadDir(".")
	for _, f := range files {
		text, _ := source.ReadFile(f.Name())
		all = append(all, text...)
	}
	return all
}

// MarshalBinary returns a line that describes m, its wasm, and a checksum.
func (m *Module) MarshalBinary() ([]byte, error) {
	described := *m
	described.Wasm = nil
	data, err := json.Marshal(described)
	data = append(append(data, '\n'), m.Wasm...)
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), err
}

// UnmarshalBinary keeps a reference to data.
func (m *Module) UnmarshalBinary(data []byte) error {
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]) {
		return errors.New("the stored module is damaged")
	}
	description, wasm, _ := bytes.Cut(data[:end], []byte{'\n'})
	err := json.Unmarshal(description, m)
	m.Wasm = wasm
	return err
}
