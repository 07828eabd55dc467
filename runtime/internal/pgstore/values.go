package pgstore

import (
	"bytes"
	"database/sql/driver"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"
)

// PostgreSQL's text holds neither NUL nor invalid UTF-8. Such a byte, and the escape itself, is stored as the escape
// and then the character whose number is one more than the byte's. So valid text keeps its order, NUL and all.
const escape = '\x01'

func appendText(out []byte, s string) []byte {
	if strings.IndexByte(s, 0) < 0 && strings.IndexByte(s, escape) < 0 && utf8.ValidString(s) {
		return append(out, s...)
	}
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r <= escape || r == utf8.RuneError && size == 1 {
			out = utf8.AppendRune(append(out, escape), rune(s[0])+1)
		} else {
			out = append(out, s[:size]...)
		}
		s = s[size:]
	}
	return out
}

func decodeText(raw []byte) string {
	var text strings.Builder
	text.Grow(len(raw))
	for {
		plain, rest, _ := bytes.Cut(raw, []byte{escape})
		if text.Write(plain); len(rest) == 0 { // substr may have cut an escape in two
			return text.String()
		}
		r, size := utf8.DecodeRune(rest)
		text.WriteByte(byte(r - 1))
		raw = rest[size:]
	}
}

// encodeAll encodes the arguments that a statement uses. All but bytes go as text, which the server reads as whichever
// type it has inferred. So nothing need be known of a statement before its first run.
func encodeAll(params []int, args []any) (values [][]byte, formats []int16, err error) {
	values, formats = make([][]byte, len(params)), make([]int16, len(params))
	out := make([]byte, 0, 16*len(params))
	for i, at := range params {
		if at >= len(args) {
			return nil, nil, fmt.Errorf("argument %d of a statement is missing", at+1)
		}
		value, start := args[at], len(out)
		if _, isList := value.([]string); !isList {
			if value, err = driver.DefaultParameterConverter.ConvertValue(value); err != nil {
				return nil, nil, err
			}
		}
		if data, isBytes := value.([]byte); isBytes {
			values[i], formats[i] = bytes.Clone(data), pgproto3.BinaryFormat
		} else if value != nil {
			out = appendValue(out, value)
			values[i] = out[start:]
		}
	}
	return values, formats, nil
}

var quoted = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func appendValue(out []byte, value any) []byte {
	switch v := value.(type) {
	case string:
		return appendText(out, v)
	case int64:
		return strconv.AppendInt(out, v, 10)
	case bool:
		if v {
			return append(out, '1') // which a number can be read from too
		}
		return append(out, '0')
	case []string:
		out = append(out, '{')
		for i, s := range v {
			if i > 0 {
				out = append(out, ',')
			}
			out = append(appendText(append(out, '"'), quoted.Replace(s)), '"')
		}
		return append(out, '}')
	}
	return fmt.Append(out, value)
}

// decode returns a value in binary format as SQLite's driver would, but for flags, which are bools.
func decode(oid uint32, raw []byte) (any, error) {
	if raw == nil {
		return nil, nil
	}
	switch oid {
	case pgtype.Int8OID:
		return int64(binary.BigEndian.Uint64(raw)), nil
	case pgtype.Int4OID:
		return int64(int32(binary.BigEndian.Uint32(raw))), nil
	case pgtype.TextOID:
		return decodeText(raw), nil
	case pgtype.BoolOID:
		return raw[0] != 0, nil
	case pgtype.Float8OID:
		return math.Float64frombits(binary.BigEndian.Uint64(raw)), nil
	case pgtype.NumericOID: // a sum of integers
		var n pgtype.Int8
		err := pgtype.NumericCodec{}.PlanScan(nil, oid, pgproto3.BinaryFormat, &n).Scan(raw, &n)
		return n.Int64, err
	}
	return bytes.Clone(raw), nil
}
