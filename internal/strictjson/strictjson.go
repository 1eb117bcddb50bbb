// Package strictjson reads requests under the API's rules: null, "" and [] mean absent, an unknown field that is
// not null is refused, and an error names the field.
package strictjson

import (
	"encoding"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"github.com/goccy/go-json/jsontext"
	json "github.com/goccy/go-json/v2"

	"mailq/internal/input"
)

// Decode reads a request into a struct by its json tags. A `max` tag limits the length of an array. The result
// shares no memory with data. Every error is an *input.Error.
func Decode[T any](data []byte, into *T) error {
	r := newReader(data)
	return r.finish(Read(r, into))
}

// Split cuts an array of at most so many elements into slices of data, each for Decode.
func Split(data []byte, most int) (elements [][]byte, err error) {
	r := newReader(data)
	err = r.Elements(most, func() error {
		// Faults within one element are left for Decode, so that they do not fail the others.
		element, err := r.Delegate(skipValue, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
		elements = append(elements, element)
		return err
	})
	return elements, r.finish(err)
}

// Read is Decode for the next value.
func Read[T any](r Reader, into *T) error { return r.value(reflect.ValueOf(into).Elem(), 0) }

// OptionalText reads a string, or what stands for no value.
func (r Reader) OptionalText() (string, error) {
	if r.skipAbsent(false) {
		return "", nil
	}
	return r.Text()
}

// A SelfReader is a field that callers may send in more than one shape.
type SelfReader interface {
	ReadJSON(r Reader) error
}

// Given tells a field that was left out, where Value is nil, from one that is null or empty.
type Given[T any] struct{ Value *T }

func (g *Given[T]) give() reflect.Value {
	g.Value = new(T)
	return reflect.ValueOf(g.Value).Elem()
}

// value reads into v. If that is a slice, it may have up to most elements.
func (r Reader) value(v reflect.Value, most int) error {
	target := v.Addr().Interface()
	if given, ok := target.(interface{ give() reflect.Value }); ok {
		return r.value(given.give(), most)
	}
	if _, keepsEmpty := target.(**string); r.skipAbsent(keepsEmpty) { // a *string tells "" from null
		return nil
	}
	switch target := target.(type) {
	case SelfReader:
		return target.ReadJSON(r)
	case encoding.TextUnmarshaler:
		text, err := r.Text()
		if err != nil {
			return err
		}
		return target.UnmarshalText([]byte(text))
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		text, err := r.Text()
		v.SetString(text)
		return err
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return r.value(v.Elem(), most)
	case kind == reflect.Struct:
		return r.object(v)
	case kind == reflect.Slice:
		return r.Elements(most, func() error {
			v.Grow(1)
			v.SetLen(v.Len() + 1)
			return r.value(v.Index(v.Len()-1), 0)
		})
	case kind == reflect.Bool && r.PeekKind() != 't' && r.PeekKind() != 'f':
		return r.MustBe("true or false")
	case (v.CanInt() || v.CanUint() || v.CanFloat()) && r.PeekKind() != '0':
		return r.MustBe("a number")
	}
	_, err := r.Delegate(func(d *jsontext.Decoder) error { return json.UnmarshalDecode(d, target) })
	return err
}

func (r Reader) object(v reflect.Value) error {
	fields := fieldsOf(v.Type())
	return r.Members(func(name string) error {
		if f, known := fields[name]; known {
			return r.value(v.FieldByIndex(f.index), f.most)
		}
		return r.Unknown()
	})
}

// Unknown refuses the member whose value is next, unless that is null.
func (r Reader) Unknown() error {
	if r.take("null") {
		return nil
	}
	return r.refuse(input.Invalidf("unknown field %s", input.Excerpt(r.Path())))
}

type field struct {
	index []int
	most  int // elements; 0 is no limit
}

var fieldsByType sync.Map

// fieldsOf returns a struct's fields by their JSON names, those of embedded structs included.
func fieldsOf(t reflect.Type) map[string]field {
	if known, ok := fieldsByType.Load(t); ok {
		return known.(map[string]field)
	}
	fields := map[string]field{}
	for _, f := range reflect.VisibleFields(t) {
		if name, _, _ := strings.Cut(f.Tag.Get("json"), ","); name != "" && name != "-" {
			most, _ := strconv.Atoi(f.Tag.Get("max"))
			fields[name] = field{f.Index, most}
		}
	}
	fieldsByType.Store(t, fields)
	return fields
}
