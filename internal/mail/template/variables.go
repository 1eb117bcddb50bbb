package template

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/goccy/go-json/jsontext"

	"mailq/internal/input"
	"mailq/internal/strictjson"
)

const (
	maxVariableDepth = 32
	// Decoded, a name or value of two bytes may take a hundred times that.
	maxVariableParts = 100_000
)

var errVariablesTooDeep = fmt.Errorf("variables are nested more than %d deep", maxVariableDepth)

// Variables are the values that a template is filled with. Decoded numbers are
// json.Number, so they keep the digits that they were written with.
type Variables map[string]any

// ReadJSON reads a request's variables, and stops as soon as there are too many.
func (v *Variables) ReadJSON(r strictjson.Reader) error {
	raw, err := r.Delegate(func(d *jsontext.Decoder) error { return v.read(&variablesReader{d, maxVariableParts}) })
	if len(raw) > maxRenderedBytes {
		return input.OverLimit(r.Path(), maxRenderedBytes)
	}
	return err
}

// UnmarshalJSON reads variables that were stored, or are in a template's settings.
func (v *Variables) UnmarshalJSON(data []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return v.read(&variablesReader{decoder, math.MaxInt})
}

func (v *Variables) read(r *variablesReader) error {
	value, err := r.value(maxVariableDepth)
	object, isObject := value.(map[string]any)
	if err == nil && !isObject && value != nil {
		return errors.New(`variables must be an object, such as {"name": "Ada"}`)
	}
	*v = object
	return err
}

type variablesReader struct {
	*jsontext.Decoder
	partsLeft int
}

func (r *variablesReader) part() (jsontext.Token, error) {
	if r.partsLeft--; r.partsLeft < 0 {
		return jsontext.Token{}, input.Invalidf("variables hold more than 100,000 names and values")
	}
	return r.ReadToken()
}

func (r *variablesReader) value(depthLeft int) (any, error) {
	token, err := r.part()
	if err != nil {
		return nil, err
	}
	switch kind := token.Kind(); {
	case kind == 'n':
		return nil, nil
	case kind == '"':
		return token.String(), nil
	case kind == '0':
		return json.Number(token.String()), nil
	case kind == 't' || kind == 'f':
		return token.Bool(), nil
	case depthLeft == 0:
		return nil, errVariablesTooDeep
	case kind == '[':
		return r.list(depthLeft - 1)
	}
	return r.object(depthLeft - 1)
}

func (r *variablesReader) list(depthLeft int) ([]any, error) {
	list := []any{}
	for r.PeekKind() != ']' {
		item, err := r.value(depthLeft)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	_, err := r.ReadToken()
	return list, err
}

func (r *variablesReader) object(depthLeft int) (map[string]any, error) {
	object := map[string]any{}
	for r.PeekKind() != '}' {
		token, err := r.part()
		if err != nil {
			return nil, err
		}
		name := token.String() // before the next token takes its place
		if object[name], err = r.value(depthLeft); err != nil {
			return nil, err
		}
	}
	_, err := r.ReadToken()
	return object, err
}

// WithDefaults fills in what is missing or null. It copies v only if it must,
// and never changes it.
func (v Variables) WithDefaults(defaults Variables) Variables {
	filled, copied := v, false
	for name, fallback := range defaults {
		if v[name] != nil {
			continue
		}
		if !copied {
			filled, copied = make(Variables, len(v)+len(defaults)), true
			maps.Copy(filled, v)
		}
		filled[name] = fallback
	}
	return filled
}
