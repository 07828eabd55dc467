//go:build !wasip1

package wasmabi

import (
	"embed"
	"io/fs"
)

//go:embed abi.proto *.go internal/wire/wire.go
var source embed.FS

// Source returns abi.proto and the source of this package, from which a new guest project gets its copy.
func Source() fs.FS { return source }
