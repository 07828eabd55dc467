// Package policydata checks a policy's outside data, wherever that comes from.
package policydata

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"
)

// maxBytes bounds what is copied into a guest for each event.
const maxBytes = 256 << 10

// Check returns data as a policy is given it: as compact JSON, or empty if there is none.
func Check(data []byte) (string, error) {
	if len(data) == 0 {
		return "", nil
	}
	var compact bytes.Buffer
	switch err := json.Compact(&compact, data); {
	case err != nil:
		return "", fmt.Errorf("the policy's data is not JSON: %w", err)
	case !utf8.Valid(data):
		return "", errors.New("the policy's data is not UTF-8")
	case compact.Len() > maxBytes:
		return "", fmt.Errorf("the policy's data has %d bytes, and the limit is %d", compact.Len(), maxBytes)
	}
	return compact.String(), nil
}
