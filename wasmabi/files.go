//go:build !wasip1

package wasmabi

import (
	"embed"
	"io/fs"
)

//go:embed abi.proto *.go internal/wire/*.go
var files embed.FS

// Files holds abi.proto. Its other files are this package's source, for a new guest project to copy, and may change.
func Files() fs.FS { return files }
