// Package typed reads a model's answer as a value of a Go type, and describes that type to the model. It is pure.
package typed

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// member holds a value that is no object, since providers take only the schema of an object.
const member = "value"

// fence takes everything from the first fence to the last, so that two blocks are no JSON, and neither is guessed at.
var fence = regexp.MustCompile("(?s)```(?i:json[c5]?)?(.*)```")

// A Shape is all that can be said of a type without the type.
type Shape struct {
	Schema  json.RawMessage // of the answer, which is an object
	Outline json.RawMessage // Schema without the bounds on numbers and lengths, which providers refuse
	// Named says that the schema names the answer's members, so that an answer that fits is no tool call written as text.
	Named   bool
	Wrapped bool // the value is no object, and so is the answer's one member
}

// A Decoder reads answers of type T.
type Decoder[T any] struct {
	Shape
	value *jsonschema.Resolved
}

// Check is [Decoder.Decode] as far as the schema goes.
func (s Shape) Check(answer string) error {
	var value jsonschema.Schema
	if err := json.Unmarshal(s.Schema, &value); err != nil {
		return err
	}
	if s.Wrapped {
		value = *value.Properties[member]
	}
	resolved, err := value.Resolve(nil)
	if err == nil {
		_, err = (&Decoder[json.RawMessage]{s, resolved}).Decode(answer)
	}
	return err
}

// For fails where [Schema] does, and for a type with a part that would stay zero whatever the answer.
func For[T any]() (*Decoder[T], error) {
	parts := surveyOf[T]()
	value, err := parts.schema(reflect.TypeFor[T]())
	if err = cmp.Or(err, parts.flaw); err != nil {
		return nil, err
	}
	if value.Types = slices.DeleteFunc(slices.Clone(value.Types), func(t string) bool { return t == "null" }); len(value.Types) == 1 {
		value.Type, value.Types = value.Types[0], nil
	}
	d := &Decoder[T]{Shape: Shape{Wrapped: value.Type != "object", Named: len(value.Properties) > 0}}
	whole := value.CloneSchemas()
	if d.Wrapped {
		whole = &jsonschema.Schema{
			Type: "object", Properties: map[string]*jsonschema.Schema{member: whole}, Required: []string{member},
			AdditionalProperties: &jsonschema.Schema{Not: &jsonschema.Schema{}},
		}
	}
	if d.Schema, err = json.Marshal(whole); err != nil {
		return nil, err
	}
	dropBounds(whole)
	if d.Outline, err = json.Marshal(whole); err != nil {
		return nil, err
	}
	d.value, err = value.Resolve(nil)
	return d, err
}

func dropBounds(s *jsonschema.Schema) {
	if s == nil {
		return
	}
	s.Minimum, s.Maximum, s.MinItems, s.MaxItems = nil, nil, nil, nil
	dropBounds(s.Items)
	dropBounds(s.AdditionalProperties)
	for _, property := range s.Properties {
		dropBounds(property)
	}
}

// Decode takes JSON, alone or in one fenced block. A value that is no object may come with or without the object around it.
func (d *Decoder[T]) Decode(answer string) (value T, err error) {
	if strings.TrimSpace(answer) == "" {
		return value, errors.New("it is empty")
	}
	data := []byte(answer)
	if !json.Valid(data) {
		if fenced := fence.FindSubmatch(data); fenced != nil {
			data = fenced[1]
		}
	}
	var members map[string]json.RawMessage
	if d.Wrapped && json.Unmarshal(data, &members) == nil && len(members) == 1 && members[member] != nil {
		data = members[member]
	}
	var untyped any // as the validator wants it
	if err := json.Unmarshal(data, &untyped); err != nil {
		return value, fmt.Errorf("it is not JSON: %w", err)
	}
	if untyped == nil {
		return value, errors.New("it is null")
	}
	if err := d.value.Validate(untyped); err != nil {
		return value, err
	}
	err = json.Unmarshal(data, &value)
	return value, err
}
