package sqldb

import (
	"database/sql"
	"fmt"
	"reflect"
)

// scanRow copies a row's values, as package sql would.
func scanRow[V any](row []V, dest []any) error {
	if len(row) != len(dest) {
		return fmt.Errorf("a row has %d columns in place of %d", len(row), len(dest))
	}
	for i := range row {
		value := any(row[i])
		if flag, ok := value.(bool); ok {
			if value = int64(0); flag {
				value = int64(1)
			}
		}
		if setIfAlike[int64](dest[i], value) || setIfAlike[string](dest[i], value) {
			continue
		}
		if scanner, ok := dest[i].(sql.Scanner); ok {
			if err := scanner.Scan(value); err != nil {
				return err
			}
		} else if !assign(reflect.ValueOf(dest[i]).Elem(), value) {
			return fmt.Errorf("%w: column %d has %T where %T belongs", ErrDamaged, i+1, value, dest[i])
		}
	}
	return nil
}

// setIfAlike spares most columns the reflection of assign.
func setIfAlike[T any](dest, value any) bool {
	to, fits := dest.(*T)
	from, alike := value.(T)
	if fits && alike {
		*to = from
	}
	return fits && alike
}

func assign(to reflect.Value, value any) bool {
	from, kind := reflect.ValueOf(value), to.Kind()
	switch {
	case value == nil:
		to.SetZero()
		return kind == reflect.Pointer || kind == reflect.Slice || kind == reflect.Interface
	case kind == reflect.Pointer:
		to.Set(reflect.New(to.Type().Elem()))
		return assign(to.Elem(), value)
	case kind == reflect.Bool && from.CanInt():
		to.SetBool(from.Int() != 0)
	case kind == reflect.String && from.CanInt(), !from.CanConvert(to.Type()):
		return false
	default:
		to.Set(from.Convert(to.Type()))
	}
	return true
}
