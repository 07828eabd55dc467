package typed

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Schema describes the JSON that encoding/json reads into a T. It fails for a type that has none, such as a channel or
// one that holds itself.
func Schema[T any]() (*jsonschema.Schema, error) { return surveyOf[T]().schema(reflect.TypeFor[T]()) }

// A survey finds the parts of a type that encoding/json does not read as their kind suggests.
type survey struct {
	seen map[reflect.Type]bool
	own  map[reflect.Type]*jsonschema.Schema // of the types that read themselves
	flaw error                               // a part that no answer could fill
}

func surveyOf[T any]() *survey {
	s := &survey{seen: map[reflect.Type]bool{}, own: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage](): {}, reflect.TypeFor[json.Number](): {Type: "number"},
	}}
	s.visit(reflect.TypeFor[T]())
	return s
}

func (s *survey) schema(t reflect.Type) (*jsonschema.Schema, error) {
	return jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: s.own})
}

func (s *survey) visit(t reflect.Type) {
	if s.seen[t] {
		return
	}
	s.seen[t] = true
	readsText := reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
	readsJSON := reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]())
	opaque := t.Kind() == reflect.Struct && t.NumField() > 0 && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
	switch kind := t.Kind(); {
	case readsText && (opaque || !readsJSON):
		s.own[t] = &jsonschema.Schema{Type: "string"}
	case opaque && readsJSON:
		s.own[t] = &jsonschema.Schema{}
	case opaque:
		s.flaw = fmt.Errorf("%v has no exported field", t)
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array, kind == reflect.Map:
		s.visit(t.Elem())
	case kind == reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			s.visitField(t, field)
		}
	}
}

func (s *survey) visitField(of reflect.Type, field reflect.StructField) {
	tag := field.Tag.Get("json")
	name, options, _ := strings.Cut(tag, ",")
	kind := field.Type.Kind()
	if kind == reflect.Pointer {
		kind = field.Type.Elem().Kind()
	}
	switch {
	case field.Anonymous && kind == reflect.Struct && name == "": // its own fields are among the visible ones
	case field.Anonymous && (kind == reflect.Struct || field.IsExported() && tag != "-"):
		s.flaw = fmt.Errorf("%v embeds %v, whose fields JSON does not promote; make it a named field", of, field.Type)
	case tag == "-" || !field.IsExported():
	case slices.Contains(strings.Split(options, ","), "string"):
		s.flaw = fmt.Errorf("%v.%s has the option \"string\" in its json tag; take that out", of, field.Name)
	default:
		s.visit(field.Type)
	}
}
