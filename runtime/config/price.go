package config

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/ganglion-rt/ganglion/runtime"
)

// readPrice returns nil for a model that has none. Cached tokens with no price of their own cost what input does.
func readPrice(model *table) *runtime.Price {
	t := model.table("price")
	if t.values == nil {
		return nil
	}
	t.require("input", "output")
	input := t.amount("input", 0)
	return &runtime.Price{
		Input: input, Output: t.amount("output", 0), CacheRead: t.amount("cache_read", input), CacheWrite: t.amount("cache_write", input),
	}
}

// amount reads a sum of money.
func (t *table) amount(key string, absent float64) float64 {
	return t.quantity(key, "a number with no currency, such as 2.5", absent)
}

// quantity reads a number that need not be whole, and may not be negative.
func (t *table) quantity(key, want string, absent float64) float64 {
	if !t.has(key) {
		return absent
	}
	var amount float64
	switch value := t.values[key].(type) {
	case int64:
		amount = float64(value)
	case float64:
		amount = value
	default:
		text, ok := t.lookup(key, want)
		var err error
		if amount, err = strconv.ParseFloat(text, 64); ok && err != nil {
			t.mismatch(key, want)
		}
	}
	if amount < 0 || math.IsNaN(amount) || math.IsInf(amount, 0) {
		t.fail(key, "must be 0 or more, and finite")
	}
	return amount
}

func (m namedModels) list() (list []runtime.NamedModel) {
	for _, name := range slices.Sorted(maps.Keys(m.byName)) {
		list = append(list, runtime.NamedModel{Name: name, Model: m.byName[name], Price: m.prices[name]})
	}
	return list
}
