package sandbox

import (
	"strconv"
	"strings"
)

var rustEscapes = strings.NewReplacer("_$", "$", "..", "::")

var rustSymbols = strings.NewReplacer("$LT$", "<", "$GT$", ">", "$RF$", "&", "$C$", ",", "$u20$", " ", "$u7b$", "{", "$u7d$", "}")

// demangle makes a Rust name readable, in either of its schemes: _ZN5guest5route17h0123456789abcdefE and
// _RNvCs1a_5guest5route are both guest::route. It only gathers the identifiers, which is enough for a trace, and takes
// time in proportion to the name, as a full decoder would not.
func demangle(name string) string {
	rest, legacy := strings.CutPrefix(name, "_ZN")
	if !legacy && !strings.HasPrefix(name, "_R") {
		return name
	}
	var path []string
	for rest != "" {
		digits := len(rest) - len(strings.TrimLeft(rest, "0123456789"))
		size, err := strconv.Atoi(rest[:digits])
		switch {
		case rest[0] == 's' || rest[0] == 'B': // a number in base 62, which tells crates apart or refers back
			_, rest, _ = strings.Cut(rest, "_")
		case digits == 0 || rest[0] == '0':
			rest = rest[1:]
		default:
			if rest = rest[digits:]; !legacy {
				rest = strings.TrimPrefix(rest, "_")
			}
			if err != nil || size > len(rest) {
				return name
			}
			path, rest = append(path, rustSymbols.Replace(rustEscapes.Replace(rest[:size]))), rest[size:]
		}
	}
	if len(path) < 2 {
		return name
	}
	if legacy {
		path = path[:len(path)-1] // a hash
	}
	return strings.Join(path, "::")
}
