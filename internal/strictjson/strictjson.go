// Package strictjson reads requests under the API's rules: null, "" and [] mean absent, an unknown field that is
// not null is refused, and an error names the field.
package strictjson

import (
	"bytes"
	"encoding"
	"errors"
	"io"
	"reflect"
	"strconv"
	"strings"

	"mailq/internal/input"

	"github.com/goccy/go-json/jsontext"
	json "github.com/goccy/go-json/v2"
)

// Decode reads a request into a struct by its json tags. A `max` tag limits the length of an array. The result
// shares no memory with data. Every error is an *input.Error.
func Decode[T any](data []byte, into *T) error {
	r := newReader(data)
	return r.finish(r.value(reflect.ValueOf(into).Elem(), ""))
}

// Split cuts an array of at most so many elements into slices of data, each for Decode.
func Split(data []byte, most int) (elements [][]byte, err error) {
	// Faults within one element are left for Decode, so that they do not fail the others.
	r := newReader(data, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	err = r.Elements(most, func() error {
		element, err := r.ReadValue()
		if err != nil {
			return err
		}
		end := int(r.InputOffset())
		elements = append(elements, r.data[end-len(element):end:end])
		return nil
	})
	return elements, r.finish(err)
}

// A Reader walks a request in place. It descends only where the target has a field, and stops at the first fault,
// so neither deep nesting nor an endless array costs time or memory.
type Reader struct {
	*jsontext.Decoder
	data []byte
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

func newReader(data []byte, options ...jsontext.Options) Reader {
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	return Reader{jsontext.NewDecoder(bytes.NewBuffer(data), options...), data}
}

// finish checks that nothing follows the value, and puts the library's errors into plain words.
func (r Reader) finish(err error) error {
	if err == nil {
		if len(bytes.Trim(r.data[r.InputOffset():], " \t\r\n")) > 0 {
			return input.Invalidf("the request is not valid JSON: more text follows its end, at byte %d", r.InputOffset())
		}
		return nil
	}
	if own, ok := errors.AsType[*input.Error](err); ok {
		return own
	}
	if errors.Is(err, io.EOF) {
		return input.Invalidf("the request is empty: it must be JSON")
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return input.Invalidf("%s is given twice", fieldPath(syntax.JSONPointer))
		}
		return input.Invalidf("%s is not valid JSON: %v, at byte %d", fieldPath(syntax.JSONPointer), syntax.Err, syntax.ByteOffset)
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		if semantic.Err == nil {
			return input.Invalidf("%s has the wrong type", r.Path())
		}
		err = semantic.Err
	}
	return input.Invalidf("%s: %v", r.Path(), err)
}

func (r Reader) value(v reflect.Value, tag reflect.StructTag) error {
	target := v.Addr().Interface()
	if given, ok := target.(interface{ give() reflect.Value }); ok {
		return r.value(given.give(), tag)
	}
	if r.nextIsAbsent(v.Type()) {
		_, err := r.ReadValue()
		return err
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
		return r.value(v.Elem(), tag)
	case kind == reflect.Struct:
		return r.Members(func(name string) error { return r.field(v, name) })
	case kind == reflect.Slice:
		most, _ := strconv.Atoi(tag.Get("max")) // no tag, no limit
		return r.Elements(most, func() error {
			v.Grow(1)
			v.SetLen(v.Len() + 1)
			return r.value(v.Index(v.Len()-1), "")
		})
	case kind == reflect.Bool && r.PeekKind() != 't' && r.PeekKind() != 'f':
		return r.MustBe("true or false")
	case (v.CanInt() || v.CanUint() || v.CanFloat()) && r.PeekKind() != '0':
		return r.MustBe("a number")
	}
	return json.UnmarshalDecode(r.Decoder, target)
}

// nextIsAbsent reports whether the next value stands for no value. A *string keeps "", to tell it from null.
func (r Reader) nextIsAbsent(target reflect.Type) bool {
	kind := r.PeekKind()
	if r.StackDepth() == 0 {
		return false
	}
	next := bytes.TrimLeft(r.data[r.InputOffset():], " \t\r\n:,")
	switch kind {
	case '"':
		return bytes.HasPrefix(next, []byte(`""`)) && target != reflect.TypeFor[*string]()
	case '[':
		return bytes.HasPrefix(bytes.TrimLeft(next[1:], " \t\r\n"), []byte("]"))
	}
	return kind == 'n'
}

func (r Reader) field(object reflect.Value, name string) error {
	if field, tag := fieldByJSONName(object, name); field.IsValid() {
		return r.value(field, tag)
	}
	token, err := r.ReadToken()
	if err == nil && token.Kind() != 'n' {
		return input.Invalidf("unknown field %s", input.Excerpt(r.Path()))
	}
	return err
}

func fieldByJSONName(object reflect.Value, name string) (reflect.Value, reflect.StructTag) {
	fields := object.Type()
	for i := range fields.NumField() {
		field := fields.Field(i)
		tagged, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if tagged == name && name != "" && name != "-" {
			return object.Field(i), field.Tag
		}
		if field.Anonymous && field.Type.Kind() == reflect.Struct {
			if inner, tag := fieldByJSONName(object.Field(i), name); inner.IsValid() {
				return inner, tag
			}
		}
	}
	return reflect.Value{}, ""
}

// Members calls read for each member of an object, with the reader at its value.
func (r Reader) Members(read func(name string) error) error {
	// The decoder remembers every name, to find repeats, so even null members must be bounded.
	const most = 1000
	return r.container('{', '}', "an object", most, func() error {
		name, err := r.ReadToken()
		if err != nil {
			return err
		}
		return read(name.String())
	})
}

// Elements calls read for each element of an array. A most of 0 sets no limit.
func (r Reader) Elements(most int, read func() error) error {
	return r.container('[', ']', "an array", most, read)
}

func (r Reader) container(opening, closing jsontext.Kind, what string, most int, read func() error) error {
	if r.PeekKind() != opening {
		return r.MustBe(what)
	}
	if _, err := r.ReadToken(); err != nil {
		return err
	}
	for n := 0; r.PeekKind() != closing && r.PeekKind() != jsontext.KindInvalid; n++ {
		if n == most && most > 0 {
			return input.TooMany(fieldPath(r.StackPointer().Parent()), most)
		}
		if err := read(); err != nil {
			return err
		}
	}
	_, err := r.ReadToken()
	return err
}

// Since returns the text of the value that was read from offset on.
func (r Reader) Since(offset int64) []byte {
	return bytes.TrimLeft(r.data[offset:r.InputOffset()], " \t\r\n:,")
}

// Read is Decode for the next value.
func Read[T any](r Reader, into *T) error { return r.value(reflect.ValueOf(into).Elem(), "") }

// OptionalText reads a string, or what stands for no value.
func (r Reader) OptionalText() (text string, err error) {
	err = Read(r, &text)
	return text, err
}

// Text reads a string.
func (r Reader) Text() (string, error) {
	if r.PeekKind() != '"' {
		return "", r.MustBe("a string")
	}
	quoted, err := r.ReadValue()
	if err != nil {
		return "", err
	}
	return unescape(quoted[1 : len(quoted)-1]), nil
}

// MustBe refuses the next value for its type.
func (r Reader) MustBe(what string) error {
	if _, err := r.ReadToken(); err != nil {
		return err
	}
	return input.Invalidf("%s must be %s", r.Path(), what)
}

// Path names the value that was read last.
func (r Reader) Path() string { return fieldPath(r.StackPointer()) }

// fieldPath writes /attachments/0/content as attachments[0].content.
func fieldPath(pointer jsontext.Pointer) string {
	const longest = 100
	path := ""
	for step := range pointer.Tokens() {
		if len(path)+len(step) > longest {
			path += "…"
			break
		}
		if _, err := strconv.Atoi(step); err == nil {
			path += "[" + step + "]"
		} else {
			path += "." + step
		}
	}
	if path == "" {
		return "the request"
	}
	return strings.TrimPrefix(path, ".")
}
