package webhook

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"text/template"
)

// A template is given whatever the sender's JSON holds, so the values in this file are untyped.

// A fraction is a number that is printed with no exponent.
type fraction float64

func (f fraction) String() string { return strconv.FormatFloat(float64(f), 'f', -1, 64) }

// A whole is an integer that printf also takes as a float, since a sender writes 7.0 as 7.
type whole int64

func (w whole) Format(f fmt.State, verb rune) {
	if verb == 'f' || verb == 'e' || verb == 'g' {
		fmt.Fprintf(f, fmt.FormatString(f, verb), float64(w))
	} else {
		fmt.Fprintf(f, fmt.FormatString(f, verb), int64(w))
	}
}

// withNumbers replaces each json.Number in a value, which to a template is a string: always true, and never less or greater.
func withNumbers(value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = withNumbers(member)
		}
	case []any:
		for i, item := range value {
			value[i] = withNumbers(item)
		}
	case json.Number:
		if n, err := value.Int64(); err == nil {
			return whole(n)
		} else if f, err := value.Float64(); err == nil && f > -1<<53 && f < 1<<53 { // a longer id keeps its digits
			return fraction(f)
		}
	}
	return value
}

// comparisons replace a template's own, which refuse to compare an integer with a float.
var comparisons = template.FuncMap{
	"eq": func(a any, others ...any) bool {
		return slices.ContainsFunc(others, func(b any) bool { return equal(a, b) })
	},
	"ne": func(a, b any) bool { return !equal(a, b) },
	"lt": ordered(-1), "le": ordered(-1, 0), "gt": ordered(1), "ge": ordered(0, 1),
}

func equal(a, b any) bool {
	if x, y := number(a), number(b); x != nil && y != nil {
		return x.Cmp(y) == 0
	}
	return reflect.DeepEqual(a, b)
}

// ordered returns a comparison that holds for the given signs of a difference, and never for a missing value.
func ordered(signs ...int) func(a, b any) (bool, error) {
	return func(a, b any) (bool, error) {
		x, y := number(a), number(b)
		left, leftIsText := a.(string)
		right, rightIsText := b.(string)
		switch {
		case a == nil || b == nil:
			return false, nil
		case x != nil && y != nil:
			return slices.Contains(signs, x.Cmp(y)), nil
		case leftIsText && rightIsText:
			return slices.Contains(signs, cmp.Compare(left, right)), nil
		}
		return false, errors.New("it compares two numbers or two strings")
	}
}

// number returns nil for a value that is none.
func number(value any) *big.Float {
	if long, ok := value.(json.Number); ok {
		f, _ := long.Float64() // one that is out of range is an infinity
		return big.NewFloat(f)
	}
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return new(big.Float).SetInt64(v.Int())
	case v.CanFloat():
		return big.NewFloat(v.Float())
	}
	return nil
}
